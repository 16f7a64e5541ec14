#include "probe/resolve/marker_file.h"

#include "base/error.h"
#include "base/text.h"
#include "buildid-cache/entry.h"
#include "buildid-cache/root.h"
#include "probe/plan/marker.h"

enum {
	FILES_SHOWN_MOST = 4
};

static void cached_marker_clear(void *data)
{
	struct cached_marker *marker = data;
	g_free(marker->event);
	g_free(marker->path);
	g_free(marker->build_id);
}

static int compare_markers(const void *left, const void *right)
{
	const struct cached_marker *a = left;
	const struct cached_marker *b = right;
	int order = strcmp(a->event, b->event);
	return order ? order : strcmp(a->path, b->path);
}

static elf_file *open_build(const char *path, const char *build_id)
{
	g_autoptr(elf_file) file = path ? elf_file_open(path, NULL) : NULL;
	return file && !g_strcmp0(elf_file_build_id(file), build_id) ? g_steal_pointer(&file)
								     : NULL;
}

static bool is_program(const char *origin)
{
	return *origin == '/' && !g_str_has_suffix(origin, ".ko") && !strstr(origin, ".ko.");
}

static void list_build(GArray *found, const struct probe_marker *marker, const char *root,
		       const char *build_id)
{
	g_autofree char *origin = entry_origin(build_id);
	if (!origin || !is_program(origin))
		return;
	g_autofree char *reached = root_reach(root, origin);
	g_autofree char *copy = entry_find_file(build_id, "elf");
	g_autoptr(elf_file) file = open_build(reached, build_id);
	bool is_current = file;
	if (!file)
		file = open_build(copy, build_id);
	g_autoptr(GArray) notes = file ? sdt_notes_read(file, NULL) : NULL;

	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; notes && i < notes->len; i++) {
		const struct sdt_note *note = &g_array_index(notes, struct sdt_note, i);
		if ((marker && !marker_matches(marker, note)) ||
		    !g_hash_table_add(seen, marker_event_name(note)))
			continue;
		struct cached_marker one = { marker_event_name(note), g_strdup(origin),
					     g_strdup(build_id), is_current };
		g_array_append_val(found, one);
	}
}

GArray *marker_list_cached(const struct probe_marker *marker, const struct search *search)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct cached_marker));
	g_array_set_clear_func(found, cached_marker_clear);
	g_autofree char *root =
		search->target_pid ? g_strdup_printf("/proc/%d/root", search->target_pid) : NULL;
	g_autoptr(GPtrArray) builds = entry_list_linked();
	for (guint i = 0; i < builds->len; i++)
		if (!marker || !marker->build_id ||
		    g_str_has_prefix(builds->pdata[i], marker->build_id))
			list_build(found, marker, root, builds->pdata[i]);
	g_array_sort(found, compare_markers);
	return found;
}

/* Borrows from @markers. */
static GPtrArray *paths_of(const GArray *markers, bool is_current)
{
	GPtrArray *paths = g_ptr_array_new();
	for (guint i = 0; i < markers->len; i++) {
		const struct cached_marker *one = &g_array_index(markers, struct cached_marker, i);
		if (one->is_current == is_current &&
		    !g_ptr_array_find_with_equal_func(paths, one->path, g_str_equal, NULL))
			g_ptr_array_add(paths, one->path);
	}
	return paths;
}

char *marker_find_file(const struct probe_marker *marker, const struct search *search,
		       GError **error)
{
	if (marker->file)
		return g_strdup(marker->file);
	g_autoptr(GArray) found = marker_list_cached(marker, search);
	g_autoptr(GPtrArray) paths = paths_of(found, true);
	if (paths->len == 1)
		return g_strdup(paths->pdata[0]);

	g_autofree char *name = g_strdup_printf("%%%s:%s", marker->provider, marker->name);
	g_autoptr(GPtrArray) replaced = paths_of(found, false);
	g_autofree char *list = text_list(paths->len ? paths : replaced, FILES_SHOWN_MOST);
	if (paths->len) {
		error_set(error, ERROR_USAGE, "%s is in several files: %s", name, list);
		error_hint(error, "Choose one, as in %s@%s", name, (char *)paths->pdata[0]);
		return NULL;
	}
	if (replaced->len)
		error_set(error, ERROR_NOT_FOUND,
			  "%s was in %s, which has changed since it was cached", name, list);
	else
		error_set(error, ERROR_NOT_FOUND, "no file in the build-id cache has %s%s%s", name,
			  marker->build_id ? "@" : "", marker->build_id ? marker->build_id : "");
	error_hint(error, "Name the file, as in %s@FILE, or run: kp buildid-cache --add FILE",
		   name);
	return NULL;
}
