#include "probe/resolve/targets.h"

#include "probe/resolve/frame.h"
#include "probe/resolve/marker_file.h"

struct attempt {
	target *opened;
	GError *error;
};

struct target_set {
	struct search search;
	GHashTable *attempts;
	GHashTable *watched; /* A name to the path that reaches its file. */
};

static void attempt_free(void *data)
{
	struct attempt *attempt = data;
	target_free(attempt->opened);
	g_clear_error(&attempt->error);
	g_free(attempt);
}

target_set *target_set_new(const struct search *search)
{
	target_set *set = g_new(target_set, 1);
	*set = (target_set){ *search,
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, attempt_free),
			     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	return set;
}

void target_set_free(target_set *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->attempts);
	g_hash_table_unref(set->watched);
	g_free(set);
}

target *target_set_get(target_set *set, struct target_name name, GError **error)
{
	g_autofree char *key = g_strdup_printf("%d %s", name.kind, name.name ? name.name : "");
	struct attempt *attempt = g_hash_table_lookup(set->attempts, key);
	if (!attempt) {
		attempt = g_new0(struct attempt, 1);
		attempt->opened = target_open(name.kind, name.name, &set->search, &attempt->error);
		g_hash_table_insert(set->attempts, g_steal_pointer(&key), attempt);
	}
	if (attempt->error)
		g_propagate_error(error, g_error_copy(attempt->error));
	return attempt->opened;
}

target *target_set_get_watched(target_set *set, const char *name, const GArray *tasks,
			       watched_file *found, GError **error)
{
	if (!g_hash_table_contains(set->watched, name)) {
		if (!watched_file_find(&set->search, tasks, name, found, error))
			return NULL;
		g_hash_table_insert(set->watched, g_strdup(name), g_strdup(found->reach));
	}
	const char *reach = g_hash_table_lookup(set->watched, name);
	return target_set_get(set, (struct target_name){ IMAGE_PROGRAM, reach }, error);
}

/* The module in the frame's brackets counts, but -m may have named its file. */
static target *get_for_frame(target_set *set, struct target_name name,
			     const struct probe_point *point, GError **error)
{
	const char *module = name.kind == IMAGE_PROGRAM ? NULL : point->frame.module;
	target *opened =
		!module || name.kind == IMAGE_MODULE ? target_set_get(set, name, error) : NULL;
	if (!opened && (!module || name.kind == IMAGE_MODULE))
		return NULL;
	if (module && (!opened || g_strcmp0(opened->image->module, module)))
		opened = target_set_get(set, (struct target_name){ IMAGE_MODULE, module }, error);
	g_autoptr(GPtrArray) symbols = opened ? frame_symbols(opened, point, error) : NULL;
	return symbols ? opened : NULL;
}

target *target_set_for_point(target_set *set, struct target_name name,
			     const struct probe_point *point, GError **error)
{
	if (point->frame.size)
		return get_for_frame(set, name, point, error);
	if (point->kind != POINT_MARKER || (name.kind == IMAGE_PROGRAM && !point->marker.file))
		return target_set_get(set, name, error);
	g_autofree char *path = marker_find_file(&point->marker, &set->search, error);
	return path ? target_set_get(set, (struct target_name){ IMAGE_PROGRAM, path }, error)
		    : NULL;
}
