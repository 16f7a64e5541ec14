#include "tracefs/events.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "tracefs/access.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static void event_name_clear(void *data)
{
	struct event_name *name = data;
	g_free(name->group);
	g_free(name->event);
}

GArray *event_names_new(void)
{
	GArray *names = g_array_new(FALSE, FALSE, sizeof(struct event_name));
	g_array_set_clear_func(names, event_name_clear);
	return names;
}

bool event_names_contain(const GArray *names, const char *group, const char *event)
{
	/* From the end, as the sites of one event usually follow each other. */
	for (guint i = names->len; i--;) {
		const struct event_name *name = &g_array_index(names, struct event_name, i);
		if (g_str_equal(name->event, event) && g_str_equal(name->group, group))
			return true;
	}
	return false;
}

static void append_name(GArray *names, const char *group, const char *event)
{
	struct event_name name = { g_strdup(group), g_strdup(event) };
	g_array_append_val(names, name);
}

void event_names_add(GArray *names, const char *group, const char *event)
{
	if (!event_names_contain(names, group, event))
		append_name(names, group, event);
}

static int compare_names(const void *left, const void *right)
{
	const struct event_name *one = left;
	const struct event_name *other = right;
	int order = strcmp(one->group, other->group);
	return order ? order : strcmp(one->event, other->event);
}

/* The next folder in @folder that matches @glob, or NULL. */
static const char *next_folder(DIR *folder, const char *glob)
{
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_type != DT_REG && entry->d_name[0] != '.' &&
		    glob_match(glob, entry->d_name))
			return entry->d_name;
	return NULL;
}

GArray *tracefs_list_events(const tracefs *fs, const char *group_glob, const char *event_glob,
			    GError **error)
{
	g_autofree char *root = tracefs_path(fs, "events");
	g_autoptr(DIR) groups = opendir(root);
	if (!groups) {
		access_explain("read", root, errno, error);
		return NULL;
	}
	g_autoptr(GArray) names = event_names_new();
	for (const char *group; (group = next_folder(groups, group_glob));) {
		g_autofree char *path = g_build_filename(root, group, NULL);
		g_autoptr(DIR) events = opendir(path);
		if (!events && errno != ENOENT && errno != ENOTDIR) {
			access_explain("read", path, errno, error);
			return NULL;
		}
		for (const char *event; events && (event = next_folder(events, event_glob));)
			/* Most of ftrace's own record types have a format but cannot be opened. */
			if (!g_str_equal(group, "ftrace") || tracefs_event_exists(fs, group, event))
				append_name(names, group, event);
	}
	g_array_sort(names, compare_names);
	return g_steal_pointer(&names);
}

static bool is_folder_name(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}

/* NULL if the names would lead somewhere else. */
static char *event_file(const char *group, const char *event, const char *file)
{
	if (!is_folder_name(group) || !is_folder_name(event))
		return NULL;
	return g_build_filename("events", group, event, file, NULL);
}

bool tracefs_event_exists(const tracefs *fs, const char *group, const char *event)
{
	g_autofree char *name = event_file(group, event, "id");
	g_autofree char *path = name ? tracefs_path(fs, name) : NULL;
	return path && !access(path, F_OK);
}

static char *read_event_file(const tracefs *fs, const char *group, const char *event,
			     const char *file, size_t *size, GError **error)
{
	g_autofree char *name = event_file(group, event, file);
	g_autoptr(GError) cause = NULL;
	char *text = name ? tracefs_read(fs, name, size, &cause) : NULL;
	if (text)
		return text;
	if (cause && !error_is(cause, ERROR_NOT_FOUND)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	error_set(error, ERROR_NOT_FOUND, "there is no event %s:%s", group, event);
	error_hint(error, "See the events with kp list, and the probes with kp probe -l.");
	return NULL;
}

bool tracefs_event_id(const tracefs *fs, const char *group, const char *event, uint64_t *id,
		      GError **error)
{
	g_autofree char *text = read_event_file(fs, group, event, "id", NULL, error);
	if (!text)
		return false;
	guint64 number;
	if (!g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, G_MAXUINT32, &number, NULL))
		return error_set(error, ERROR_BAD_DATA, "the id of %s:%s is not a number", group,
				 event);
	*id = number;
	return true;
}

char *tracefs_event_format(const tracefs *fs, const char *group, const char *event, size_t *size,
			   GError **error)
{
	return read_event_file(fs, group, event, "format", size, error);
}

char *tracefs_header_page(const tracefs *fs, size_t *size, GError **error)
{
	return tracefs_read(fs, "events/header_page", size, error);
}

char *tracefs_header_event(const tracefs *fs, size_t *size, GError **error)
{
	return tracefs_read(fs, "events/header_event", size, error);
}

static char **read_lines(const tracefs *fs, const char *name)
{
	g_autofree char *text = tracefs_read(fs, name, NULL, NULL);
	return g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
}

/* From each event's name, without its group, to a GQueue of the misses of its probes, in order. */
static GHashTable *read_profile(const tracefs *fs)
{
	GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)g_queue_free);
	g_auto(GStrv) lines = read_lines(fs, "kprobe_profile");
	for (char **line = lines; *line; line++) {
		const char *last = strrchr(g_strchug(*line), ' ');
		if (!last)
			continue;
		g_autofree char *name = g_strndup(*line, strcspn(*line, " "));
		GQueue *counts = g_hash_table_lookup(by_name, name);
		if (!counts) {
			counts = g_queue_new();
			g_hash_table_insert(by_name, g_steal_pointer(&name), counts);
		}
		g_queue_push_tail(counts, GSIZE_TO_POINTER(g_ascii_strtoull(last, NULL, 10)));
	}
	return by_name;
}

/* kprobe_profile has no groups, but it has a line for each line of kprobe_events, in order. */
GHashTable *tracefs_list_misses(const tracefs *fs)
{
	GHashTable *misses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_auto(GStrv) probes = read_lines(fs, "kprobe_events");
	g_autoptr(GHashTable) profile = read_profile(fs);
	for (char **probe = probes; *probe; probe++) {
		/* Other events may come and go between the two reads, so pair only by the name. */
		const char *colon = strchr(*probe, ':');
		g_autofree char *name =
			colon ? g_strndup(colon + 1, strcspn(colon + 1, " ")) : NULL;
		const char *slash = name ? strchr(name, '/') : NULL;
		GQueue *counts = slash ? g_hash_table_lookup(profile, slash + 1) : NULL;
		if (!counts || g_queue_is_empty(counts))
			continue;
		uint64_t *total = g_hash_table_lookup(misses, name);
		if (!total) {
			total = g_new0(uint64_t, 1);
			g_hash_table_insert(misses, g_steal_pointer(&name), total);
		}
		*total += GPOINTER_TO_SIZE(g_queue_pop_head(counts));
	}
	return misses;
}
