#include "probe/saved/saved.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/glob.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/inventory.h"
#include "buildid-cache/probes_file.h"
#include "buildid-cache/store.h"
#include "probe/saved/export.h"
#include "probe/saved/header.h"
#include "tracefs/tail_event.h"

/* Both files of one entry. */
typedef struct shelf {
	char *origin;
	char *build_id;
	char *folder;
	GPtrArray *records; /* struct probes_record */
	GPtrArray *own;	    /* saved_probe */
	bool records_changed;
	bool own_changed;
	bool own_gained;
} shelf;

typedef bool saved_test(const saved_probe *saved, bool is_marker, const void *data);

static void shelf_free(shelf *files)
{
	g_free(files->origin);
	g_free(files->build_id);
	g_free(files->folder);
	g_clear_pointer(&files->records, g_ptr_array_unref);
	g_clear_pointer(&files->own, g_ptr_array_unref);
	g_free(files);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shelf, shelf_free)

static shelf *shelf_read(const char *origin, const char *build_id, GError **error)
{
	g_autoptr(shelf) files = g_new0(shelf, 1);
	files->origin = g_strdup(origin);
	files->build_id = g_strdup(build_id);
	files->folder = entry_folder_path(origin, build_id);
	files->records = probes_file_read(files->folder, error);
	g_autofree char *path = g_build_filename(files->folder, PROBES_FILE_OWN, NULL);
	g_autoptr(GBytes) bytes = files->records ? probes_file_load(path, error) : NULL;
	if (!bytes)
		return NULL;
	size_t size = 0;
	const char *text = g_bytes_get_data(bytes, &size);
	files->own = size ? export_parse(path, text, size, error) : saved_probe_array_new();
	return files->own ? g_steal_pointer(&files) : NULL;
}

static bool write_own(const shelf *files, GError **error)
{
	g_autofree char *path = g_build_filename(files->folder, PROBES_FILE_OWN, NULL);
	if (!files->own->len)
		return !unlink(path) || errno == ENOENT ||
		       error_set_errno(error, errno, "cannot remove %s", path);
	g_autofree char *text = export_format(files->own);
	return probes_file_replace(path, text, error);
}

/* A probe that moves between the files is written to its new one first, so a crash cannot lose it.
 */
static bool shelf_write(const shelf *files, GError **error)
{
	if (files->own_gained && !write_own(files, error))
		return false;
	if (files->records_changed && !probes_file_write(files->folder, files->records, error))
		return false;
	return files->own_gained || !files->own_changed || write_own(files, error);
}

static saved_probe *probe_of_record(const shelf *files, const struct probes_record *record)
{
	saved_probe *saved = saved_probe_new();
	saved->spec = g_strdup(record->header);
	saved->build_id = g_strdup(files->build_id);
	saved->path = *files->origin == '/' ? g_strdup(files->origin) : NULL;
	for (guint i = 0; i < record->lines->len; i++) {
		probe_def *def = probe_def_parse(record->lines->pdata[i], NULL);
		if (!def) {
			g_ptr_array_set_size(saved->defs, 0);
			break;
		}
		g_ptr_array_add(saved->defs, def);
	}
	const probe_def *first = saved->defs->len ? saved->defs->pdata[0] : NULL;
	saved->module = first ? g_strdup(first->place.module) : NULL;
	if (saved->module)
		saved->kind = IMAGE_MODULE;
	else if (saved->path && !(first && first->kind == PROBE_KERNEL))
		saved->kind = IMAGE_PROGRAM;
	return saved;
}

/* Moves the probes that pass @test to @taken. */
static void shelf_take(shelf *files, saved_test *test, const void *data, GPtrArray *taken)
{
	for (guint i = 0; i < files->records->len;) {
		const struct probes_record *record = files->records->pdata[i];
		g_autoptr(saved_probe) saved = probe_of_record(files, record);
		if (!test(saved, record->is_marker, data)) {
			i++;
			continue;
		}
		g_ptr_array_add(taken, g_steal_pointer(&saved));
		g_ptr_array_remove_index(files->records, i);
		files->records_changed = true;
	}
	for (guint i = 0; i < files->own->len;) {
		if (!test(files->own->pdata[i], false, data)) {
			i++;
			continue;
		}
		g_ptr_array_add(taken, g_ptr_array_steal_index(files->own, i));
		files->own_changed = true;
	}
}

/* What makes a probe take another's place: its request, and the name that it was given. */
static GPtrArray *identities_of(const saved_probe *saved)
{
	GPtrArray *identities = g_ptr_array_new_with_free_func(g_free);
	char *key = saved_header_key_of_text(saved->spec);
	g_ptr_array_add(identities, key);
	g_autoptr(probe_spec) spec = probe_spec_parse(key, NULL);
	if (spec && spec->event)
		g_ptr_array_add(identities,
				g_strdup_printf("%s:%s=", spec->group ? spec->group : "probe",
						spec->event));
	return identities;
}

static bool is_replaced(const saved_probe *saved, bool is_marker, const void *newer)
{
	g_autoptr(GPtrArray) identities = is_marker ? NULL : identities_of(saved);
	for (guint i = 0; identities && i < identities->len; i++)
		if (g_hash_table_contains((GHashTable *)newer, identities->pdata[i]))
			return true;
	return false;
}

static void shelf_put(shelf *files, const saved_probe *saved)
{
	g_autofree char *header = saved_header_for_perf(saved);
	if (!header) {
		g_ptr_array_add(files->own, saved_probe_copy(saved));
		files->own_gained = true;
		return;
	}
	struct probes_record *record = probes_records_add(files->records, false, header);
	for (guint i = 0; i < saved->defs->len; i++)
		g_ptr_array_add(record->lines, probe_def_format(saved->defs->pdata[i]));
	files->records_changed = true;
}

static char *create_entry(const saved_probe *saved, GError **error)
{
	g_autofree char *module = g_strdup_printf("[%s]", saved->module ? saved->module : "");
	const char *origin = saved->kind == IMAGE_KERNEL ? ENTRY_KERNEL
			     : saved->path		 ? saved->path
							 : module;
	/* perf looks for a program's markers only when it makes the entry itself. */
	if (saved->kind == IMAGE_PROGRAM && !entry_has_build(saved->build_id))
		entry_add_file(origin, saved->build_id, NULL);
	g_autofree char *folder = entry_create(origin, saved->build_id, error);
	return folder ? g_strdup(origin) : NULL;
}

/* Adds the file @name to @former, which maps a path to the GBytes that it held. */
static void remember_file(GHashTable *former, const shelf *files, const char *name)
{
	g_autofree char *path = g_build_filename(files->folder, name, NULL);
	GBytes *bytes = g_hash_table_contains(former, path) ? NULL : probes_file_load(path, NULL);
	if (bytes)
		g_hash_table_insert(former, g_steal_pointer(&path), bytes);
}

static void restore_file(void *path, void *before, G_GNUC_UNUSED void *data)
{
	g_autoptr(GBytes) now = probes_file_load(path, NULL);
	if (now && g_bytes_equal(now, before))
		return;
	if (!g_bytes_get_size(before) && g_str_has_suffix(path, PROBES_FILE_OWN))
		unlink(path);
	else
		probes_file_replace(path, g_bytes_get_data(before, NULL), NULL);
}

/* Stores the probes from @first on that share its build and path. */
static bool store_build(const GPtrArray *probes, guint first, bool *done, GHashTable *former,
			GError **error)
{
	const saved_probe *leader = probes->pdata[first];
	g_autofree char *origin = create_entry(leader, error);
	g_autoptr(shelf) files = origin ? shelf_read(origin, leader->build_id, error) : NULL;
	if (!files)
		return false;
	g_autoptr(GHashTable) newer = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	for (guint i = probes->len; i-- > first;) {
		saved_probe *saved = probes->pdata[i];
		if (!g_str_equal(saved->build_id, leader->build_id) ||
		    g_strcmp0(saved->path, leader->path))
			continue;
		done[i] = true;
		if (is_replaced(saved, false, newer))
			continue;
		g_ptr_array_add(kept, saved);
		g_autoptr(GPtrArray) identities = identities_of(saved);
		for (guint j = 0; j < identities->len; j++)
			g_hash_table_add(newer, g_strdup(identities->pdata[j]));
	}
	g_autoptr(GPtrArray) replaced = saved_probe_array_new();
	shelf_take(files, is_replaced, newer, replaced);
	for (guint i = kept->len; i-- > 0;)
		shelf_put(files, kept->pdata[i]);
	remember_file(former, files, PROBES_FILE);
	remember_file(former, files, PROBES_FILE_OWN);
	return shelf_write(files, error);
}

static bool store_all(const GPtrArray *probes, GError **error)
{
	g_autofree bool *done = g_new0(bool, probes->len);
	g_autoptr(GHashTable) former = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_bytes_unref);
	for (guint i = 0; i < probes->len; i++) {
		if (!done[i] && !store_build(probes, i, done, former, error)) {
			g_hash_table_foreach(former, restore_file, NULL);
			return false;
		}
	}
	return true;
}

bool saved_store(const GPtrArray *probes, GError **error)
{
	g_autoptr(store_lock) lock = store_lock_take(error);
	if (!lock)
		return false;
	/* A set may span several files, so Ctrl-C waits for the last of them. */
	sigset_t held;
	sigset_t former_mask;
	sigemptyset(&held);
	sigaddset(&held, SIGINT);
	sigaddset(&held, SIGTERM);
	sigaddset(&held, SIGHUP);
	sigaddset(&held, SIGQUIT);
	pthread_sigmask(SIG_BLOCK, &held, &former_mask);
	bool stored = store_all(probes, error);
	pthread_sigmask(SIG_SETMASK, &former_mask, NULL);
	return stored;
}

struct gathering {
	saved_test *test;
	const void *data;
	bool deletes;
	GPtrArray *taken;
	GError *first;
};

static void gather_entry(struct gathering *state, const char *origin, const char *build_id)
{
	GError **error = state->first ? NULL : &state->first;
	g_autoptr(shelf) files = shelf_read(origin, build_id, error);
	if (!files)
		return;
	guint before = state->taken->len;
	shelf_take(files, state->test, state->data, state->taken);
	if (state->deletes && !shelf_write(files, error))
		g_ptr_array_set_size(state->taken, (int)before);
}

static GPtrArray *gathered(struct gathering *state, GError **error)
{
	if (state->first)
		g_propagate_error(error, state->first);
	return state->taken;
}

static GPtrArray *gather(const char *build_id, struct gathering state, GError **error)
{
	state.taken = saved_probe_array_new();
	g_autoptr(GPtrArray) builds = inventory_read(&state.first);
	for (guint i = 0; builds && i < builds->len; i++) {
		const struct cached_build *build = builds->pdata[i];
		if (build->origin && (!build_id || g_str_equal(build_id, build->build_id)))
			gather_entry(&state, build->origin, build->build_id);
	}
	return gathered(&state, error);
}

static bool passes_filter(const saved_probe *saved, G_GNUC_UNUSED bool is_marker,
			  const void *wanted)
{
	if (!saved->defs->len)
		return filter_match(wanted, saved->spec);
	for (guint i = 0; i < saved->defs->len; i++) {
		const probe_def *def = saved->defs->pdata[i];
		if (filter_match_probe(wanted, def->group, def->event))
			return true;
	}
	return false;
}

GPtrArray *saved_list(const char *build_id, const filter *wanted, GError **error)
{
	return gather(build_id, (struct gathering){ passes_filter, wanted }, error);
}

GPtrArray *saved_delete(const char *build_id, const filter *wanted, GError **error)
{
	if (!g_file_test(store_root(), G_FILE_TEST_IS_DIR))
		return saved_probe_array_new();
	g_autoptr(store_lock) lock = store_lock_take(error);
	struct gathering state = { passes_filter, wanted, .deletes = true };
	return lock ? gather(build_id, state, error) : saved_probe_array_new();
}

static bool has_key(const saved_probe *saved, bool is_marker, const void *key)
{
	g_autofree char *own = is_marker ? NULL : saved_header_key_of_text(saved->spec);
	return !g_strcmp0(own, key);
}

static bool has_name(const saved_probe *saved, bool is_marker, const void *data)
{
	const struct probe_marker *name = data;
	if (is_marker || (name->build_id && !g_str_has_prefix(saved->build_id, name->build_id)))
		return false;
	for (guint i = 0; i < saved->defs->len; i++) {
		const probe_def *def = saved->defs->pdata[i];
		const char *group =
			def->group + (g_str_has_prefix(def->group, "sdt_") ? strlen("sdt_") : 0);
		if (glob_match(name->provider, group) && glob_match(name->name, def->event))
			return true;
	}
	g_autoptr(probe_spec) spec = probe_spec_parse(saved->spec, NULL);
	return spec && spec->event &&
	       glob_match(name->provider, spec->group ? spec->group : "probe") &&
	       glob_match(name->name, spec->event);
}

GPtrArray *saved_find(const image *found, const probe_spec *spec, GError **error)
{
	g_autofree char *key = saved_header_key(spec);
	struct gathering state = { has_key, key };
	if (spec->point.kind == POINT_MARKER)
		state = (struct gathering){ has_name, &spec->point.marker };
	if (!found)
		return gather(NULL, state, error);

	/* Without a walk through the whole cache, as this is asked for each plain request. */
	state.taken = saved_probe_array_new();
	g_autofree char *linked = entry_origin(found->build_id);
	const char *own = found->kind == IMAGE_KERNEL ? ENTRY_KERNEL : found->path;
	if (linked)
		gather_entry(&state, own, found->build_id);
	if (linked && !state.taken->len && !g_str_equal(linked, own))
		gather_entry(&state, linked, found->build_id);
	return gathered(&state, error);
}
