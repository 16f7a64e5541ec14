/*
 * Gives raw definitions, one a line on standard input, to the tracefs layer.
 *   judge   prints kp's verdict and the kernel's on each
 *   add     adds them as one set
 *   delete  deletes their events
 *   list    prints the installed probes
 */
#include <stdio.h>

#include "base/error.h"
#include "base/lines.h"
#include "tracefs/check.h"
#include "tracefs/control.h"
#include "tracefs/probes.h"

static const char *text_at(const GArray *lines, guint index)
{
	return g_array_index(lines, struct numbered_line, index).text;
}

static bool judge(tracefs *fs, const GArray *lines, GError **error)
{
	struct control control;
	if (!control_start(&control, fs, error) || !control_open(&control, PROBE_KERNEL, error) ||
	    !control_open(&control, PROBE_USER, error))
		return false;
	for (guint i = 0; i < lines->len; i++) {
		g_autoptr(probe_def) def = probe_def_parse(text_at(lines, i), error);
		if (!def)
			return false;
		g_autofree char *line = probe_def_format(def);
		bool passes = probe_def_check(def, tracefs_get_features(fs), NULL);
		int number = control_write(&control, def->kind, line);
		printf("%s %s\n", passes ? "yes" : "no", number ? "no" : "yes");
		if (!number)
			control_delete(&control, def, NULL);
	}
	control_finish(&control);
	return true;
}

static bool list(const tracefs *fs, GError **error)
{
	g_autoptr(GPtrArray) defs = tracefs_list_probes(fs, error);
	for (guint i = 0; defs && i < defs->len; i++) {
		g_autofree char *line = probe_def_format(defs->pdata[i]);
		puts(line);
	}
	return defs;
}

static bool run(const char *command, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	if (fs && g_str_equal(command, "list"))
		return list(fs, error);
	g_autoptr(GArray) lines = fs ? lines_read("-", error) : NULL;
	if (!lines)
		return false;
	if (g_str_equal(command, "judge"))
		return judge(fs, lines, error);
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	g_autoptr(GArray) names = event_names_new();
	for (guint i = 0; i < lines->len; i++) {
		probe_def *def = probe_def_parse(text_at(lines, i), error);
		if (!def)
			return false;
		g_ptr_array_add(defs, def);
		event_names_add(names, def->group, def->event);
	}
	return g_str_equal(command, "add") ? tracefs_add_probes(fs, defs, error)
					   : tracefs_delete_events(fs, names, NULL, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	if (argc == 2 && run(argv[1], &error))
		return 0;
	fprintf(stderr, "%s\n", error ? error->message : "usage: judge|add|delete|list");
	return 1;
}
