/* The listings of tracefs/probes.h. */
#include "tracefs/probes.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "tracefs/control.h"
#include "tracefs/link.h"

/* No lines if the kernel was built without the file. */
static char **read_lines(const tracefs *fs, const char *name, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *text = tracefs_read(fs, name, NULL, &cause);
	if (text || error_is(cause, ERROR_NOT_FOUND))
		return g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
	g_propagate_error(error, g_steal_pointer(&cause));
	return NULL;
}

static void add_listed_probe(const tracefs *fs, const char *line, GPtrArray *defs)
{
	g_autoptr(GError) error = NULL;
	probe_def *def = probe_def_parse(line, &error);
	if (!def) {
		log_verbose("Skipping a line: %s", error->message);
		return;
	}
	char *target = def->place.path ? link_resolve(fs, def->place.path) : NULL;
	if (target) {
		g_free(def->place.path);
		def->place.path = target;
	}
	g_ptr_array_add(defs, def);
}

GPtrArray *tracefs_list_probes(const tracefs *fs, GError **error)
{
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (enum probe_kind kind = PROBE_KERNEL; kind <= PROBE_USER; kind++) {
		g_auto(GStrv) lines = read_lines(fs, control_file_name(kind), error);
		if (!lines)
			return NULL;
		for (char **line = lines; *line; line++)
			add_listed_probe(fs, *line, defs);
	}
	return g_steal_pointer(&defs);
}

/* Every kind of line starts "LETTER[COUNT]:GROUP/EVENT". */
static void add_listed_name(char *line, GHashTable *seen, GArray *names)
{
	line[strcspn(line, " \t")] = '\0';
	char *group = strchr(line, ':');
	char *event = group ? strchr(++group, '/') : NULL;
	if (!event || !g_hash_table_add(seen, g_strdup(group)))
		return;
	struct event_name name = { g_strndup(group, (gsize)(event - group)), g_strdup(event + 1) };
	g_array_append_val(names, name);
}

GArray *tracefs_list_dynamic_events(const tracefs *fs, GError **error)
{
	/* The first has them all from Linux 5.0 on. */
	static const char *const files[] = { "dynamic_events", "kprobe_events", "uprobe_events" };
	g_autoptr(GArray) names = event_names_new();
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_auto(GStrv) lines = read_lines(fs, files[i], error);
		if (!lines)
			return NULL;
		for (char **line = lines; *line; line++)
			add_listed_name(*line, seen, names);
	}
	return g_steal_pointer(&names);
}
