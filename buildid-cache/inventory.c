/*
 * Nothing here deletes a tree. The root is whatever the user named, so only the files that perf and
 * kp write go, from folders named like a build ID, and links are never followed.
 */
#include "buildid-cache/inventory.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/probes_file.h"
#include "buildid-cache/store.h"

static const char *const kept_files[] = { "elf", "debug", "kallsyms", "vdso", NULL };

static void build_free(void *data)
{
	struct cached_build *build = data;
	g_free(build->build_id);
	g_free(build->origin);
	g_free(build->folder);
	g_free(build);
}

/* Also what a write that was killed left of one: NAME.SOMETHING. */
static bool is_entry_file(const char *name)
{
	g_autofree char *stem = g_strndup(name, strcspn(name, "."));
	if (g_str_equal(stem, PROBES_FILE))
		return true;
	return g_strv_contains(kept_files, g_str_has_suffix(name, ".tmp") ? stem : name);
}

static bool is_probes_file(const char *name)
{
	return g_str_has_prefix(name, PROBES_FILE);
}

static bool is_regular(const char *path, struct stat *status)
{
	return !lstat(path, status) && S_ISREG(status->st_mode);
}

static bool is_folder(const char *path)
{
	struct stat status;
	return !lstat(path, &status) && S_ISDIR(status.st_mode);
}

static void count_file(struct cached_build *build, const struct stat *status, bool derived)
{
	uint64_t *bytes = derived		 ? &build->derived_bytes
			  : status->st_nlink > 1 ? &build->linked_bytes
						 : &build->file_bytes;
	*bytes += (uint64_t)status->st_size;
	build->last_used = MAX(build->last_used, MAX(status->st_atime, status->st_mtime));
}

/* Returns whether @folder holds any file of an entry. */
static bool measure(struct cached_build *build, const char *folder, bool derived)
{
	bool any = false;
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
	for (const char *name; files && (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		struct stat status;
		if ((!derived && !is_entry_file(name)) || !is_regular(path, &status))
			continue;
		any = true;
		/* Listings read these, which is no use of the build. */
		if (is_probes_file(name))
			build->last_used = MAX(build->last_used, status.st_mtime);
		else
			count_file(build, &status, derived);
	}
	return any;
}

/* @path is ROOT/ORIGIN/BUILDID. */
static bool take_entry(GPtrArray *builds, const char *path, const char *build_id)
{
	struct cached_build build = { 0 };
	const char *inside = path + strlen(store_root());
	inside += g_str_has_prefix(inside, "/[");
	g_autofree char *origin = g_path_get_dirname(inside);
	g_autofree char *linked = entry_origin(build_id);
	bool is_linked = !g_strcmp0(origin, linked);
	struct stat status;
	if (is_linked && is_regular(path, &status))
		count_file(&build, &status, false); /* An old-style entry. */
	else if (!is_folder(path) || !(measure(&build, path, false) || is_linked))
		return false;
	build.build_id = g_strdup(build_id);
	build.origin = g_steal_pointer(&origin);
	build.folder = g_strdup(path);
	g_ptr_array_add(builds, g_memdup2(&build, sizeof(build)));
	return true;
}

static void walk(GPtrArray *builds, const char *folder, bool is_root)
{
	g_autoptr(GDir) children = g_dir_open(folder, 0, NULL);
	for (const char *name; children && (name = g_dir_read_name(children));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		if (is_root && (g_str_equal(name, STORE_DERIVED) || g_str_equal(name, ENTRY_LINKS)))
			continue;
		if (!is_root && build_id_is_valid(name) && take_entry(builds, path, name))
			continue;
		if (is_folder(path))
			walk(builds, path, false);
	}
}

static void add_derived(GPtrArray *builds)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < builds->len; i++) {
		struct cached_build *build = builds->pdata[i];
		g_autofree char *linked = entry_origin(build->build_id);
		if (!g_strcmp0(linked, build->origin))
			g_hash_table_insert(owners, build->build_id, build);
	}
	g_autofree char *top = g_build_filename(store_root(), STORE_DERIVED, NULL);
	g_autoptr(GDir) folders = is_folder(top) ? g_dir_open(top, 0, NULL) : NULL;
	for (const char *name; folders && (name = g_dir_read_name(folders));) {
		g_autofree char *folder = g_build_filename(top, name, NULL);
		if (!build_id_is_valid(name) || !is_folder(folder))
			continue;
		struct cached_build *build = g_hash_table_lookup(owners, name);
		if (!build) {
			build = g_new0(struct cached_build, 1);
			build->build_id = g_strdup(name);
			g_ptr_array_add(builds, build);
		}
		build->has_derived = true;
		measure(build, folder, true);
	}
}

static int compare_names(const void *left, const void *right)
{
	const struct cached_build *one = *(const struct cached_build *const *)left;
	const struct cached_build *other = *(const struct cached_build *const *)right;
	int order = g_strcmp0(one->origin, other->origin);
	return order ? order : strcmp(one->build_id, other->build_id);
}

GPtrArray *inventory_read(GError **error)
{
	g_autoptr(GPtrArray) builds = g_ptr_array_new_with_free_func(build_free);
	if (store_is_off())
		return g_steal_pointer(&builds);
	if (!store_check_trust(store_root(), error))
		return NULL;
	g_autofree char *inside = g_build_filename(store_root(), ".", NULL);
	if (access(inside, R_OK) && errno != ENOENT) {
		error_set_errno(error, errno, "cannot read the cache %s", store_root());
		return NULL;
	}
	/* Without perf's links this is no cache of entries, and may be any large tree. */
	g_autofree char *links = g_build_filename(store_root(), ENTRY_LINKS, NULL);
	if (is_folder(links))
		walk(builds, store_root(), true);
	add_derived(builds);
	g_ptr_array_sort(builds, compare_names);
	return g_steal_pointer(&builds);
}

bool cached_build_has_saved_probes(const struct cached_build *build)
{
	if (!build->folder)
		return false;
	g_autofree char *own = g_build_filename(build->folder, PROBES_FILE_OWN, NULL);
	g_autoptr(GPtrArray) records = probes_file_read(build->folder, NULL);
	if (!records || !access(own, F_OK))
		return true;
	for (guint i = 0; i < records->len; i++)
		if (!((const struct probes_record *)records->pdata[i])->is_marker)
			return true;
	return false;
}

static bool remove_file(const char *path, GError **error)
{
	return !unlink(path) || errno == ENOENT ||
	       error_set_errno(error, errno, "cannot remove %s", path);
}

static bool remove_files(const char *folder, bool derived, bool keep_probes, GError **error)
{
	if (!store_check_trust(folder, error))
		return false;
	struct stat status;
	if (is_regular(folder, &status))
		return remove_file(folder, error);
	g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
	for (const char *name; files && (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		if ((!derived && !is_entry_file(name)) || (keep_probes && is_probes_file(name)))
			continue;
		if (is_regular(path, &status) && !remove_file(path, error))
			return false;
	}
	rmdir(folder);
	return true;
}

bool cached_build_remove(const struct cached_build *build, bool keep_saved_probes, GError **error)
{
	g_autofree char *derived =
		g_build_filename(store_root(), STORE_DERIVED, build->build_id, NULL);
	if (build->has_derived && !remove_files(derived, true, false, error))
		return false;
	if (!build->folder)
		return true;
	bool keep = keep_saved_probes && cached_build_has_saved_probes(build);
	if (!remove_files(build->folder, false, keep, error))
		return false;
	entry_drop_if_empty(build->origin, build->build_id);
	return true;
}

bool inventory_mend_links(GError **error)
{
	g_autoptr(GPtrArray) linked = entry_list_linked();
	for (guint i = 0; i < linked->len; i++) {
		g_autofree char *origin = entry_origin(linked->pdata[i]);
		if (origin)
			entry_drop_if_empty(origin, linked->pdata[i]);
	}
	g_autoptr(GPtrArray) builds = inventory_read(error);
	for (guint i = 0; builds && i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		if (build->origin && !entry_link(build->origin, build->build_id, error))
			return false;
	}
	return builds;
}

static int compare_use(const void *left, const void *right)
{
	const struct cached_build *one = *(const struct cached_build *const *)left;
	const struct cached_build *other = *(const struct cached_build *const *)right;
	return (one->last_used > other->last_used) - (one->last_used < other->last_used);
}

GPtrArray *inventory_choose_pruned(const GPtrArray *builds, struct prune_limits limits)
{
	g_autoptr(GPtrArray) by_use = g_ptr_array_new();
	uint64_t total = 0;
	for (guint i = 0; i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		total += build->file_bytes + build->derived_bytes;
		g_ptr_array_add(by_use, builds->pdata[i]);
	}
	g_ptr_array_sort(by_use, compare_use);

	GPtrArray *chosen = g_ptr_array_new();
	int64_t now = time(NULL);
	for (guint i = 0; i < by_use->len; i++) {
		const struct cached_build *build = by_use->pdata[i];
		uint64_t bytes = build->file_bytes + build->derived_bytes;
		bool old = now >= build->last_used &&
			   (uint64_t)(now - build->last_used) >= limits.seconds;
		bool only_probes = !bytes && !build->linked_bytes && !build->has_derived &&
				   cached_build_has_saved_probes(build);
		if ((old && !only_probes) || (bytes && total > limits.bytes)) {
			g_ptr_array_add(chosen, by_use->pdata[i]);
			total -= bytes;
		}
	}
	return chosen;
}
