/* Deletes probe events, and tells who is using one. */
#include "tracefs/probes.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "tracefs/control.h"
#include "tracefs/identity.h"

enum {
	MOST_LISTED = 8
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

/* @instance is "" or "instances/NAME". */
static bool check_idle_in(const tracefs *fs, const char *instance, const probe_def *def,
			  GError **error)
{
	g_autofree char *folder =
		g_build_filename(instance, "events", def->group, def->event, NULL);
	g_autofree char *name = g_build_filename(folder, "enable", NULL);
	g_autofree char *state = tracefs_read(fs, name, NULL, NULL);
	/* A * marks an event that a trigger keeps registered. */
	if (!state || !strpbrk(state, "1*"))
		return true;
	g_autofree char *path = tracefs_path(fs, folder);
	if (*state == '1') {
		error_set(error, ERROR_BUSY, "%s:%s is in use: it is enabled in ftrace", def->group,
			  def->event);
		return error_hint(error, "If nobody needs it, turn it off: echo 0 > %s/enable",
				  path);
	}
	error_set(error, ERROR_BUSY, "%s:%s is in use: an ftrace trigger needs it", def->group,
		  def->event);
	return error_hint(error, "See %s/trigger, and the triggers of other events that name it.",
			  path);
}

static bool check_not_enabled(const tracefs *fs, const probe_def *def, GError **error)
{
	if (!check_idle_in(fs, "", def, error))
		return false;
	g_autofree char *path = tracefs_path(fs, "instances");
	g_autoptr(GDir) instances = g_dir_open(path, 0, NULL);
	for (const char *name; instances && (name = g_dir_read_name(instances));) {
		g_autofree char *instance = g_build_filename("instances", name, NULL);
		if (!check_idle_in(fs, instance, def, error))
			return false;
	}
	return true;
}

/* An event probe is listed as "e:GROUP/EVENT ON_GROUP.ON_EVENT ARGS". */
static bool check_no_event_probe(const tracefs *fs, char **dynamic_events, const probe_def *def,
				 GError **error)
{
	for (char **line = dynamic_events; *line; line++) {
		if (!g_str_has_prefix(*line, "e:"))
			continue;
		g_auto(GStrv) words = g_strsplit(*line + strlen("e:"), " ", 3);
		g_autofree char *name = g_strconcat(def->group, ".", def->event, NULL);
		if (!words[0] || g_strcmp0(words[1], name) != 0)
			continue;
		error_set(error, ERROR_BUSY,
			  "%s:%s is in use: the event probe %s is attached to it", def->group,
			  def->event, words[0]);
		return error_hint(error, "Delete that first: echo '-:%s' >> %s/dynamic_events",
				  words[0], tracefs_folder(fs));
	}
	return true;
}

/* "COMM (PID)" of each process that has any perf event open. */
static GPtrArray *find_perf_users(void)
{
	GPtrArray *users = g_ptr_array_new_with_free_func(g_free);
	g_auto(glob_t) found = { 0 };
	if (glob("/proc/[0-9]*/fd/*", 0, NULL, &found))
		return users;
	long last = 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		long pid = strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		g_autofree char *link =
			pid == last ? NULL : g_file_read_link(found.gl_pathv[i], NULL);
		if (g_strcmp0(link, "anon_inode:[perf_event]") != 0)
			continue;
		g_autofree char *path = g_strdup_printf("/proc/%ld/comm", pid);
		g_autofree char *name = NULL;
		if (g_file_get_contents(path, &name, NULL, NULL))
			g_ptr_array_add(users, g_strdup_printf("%s (%ld)", g_strchomp(name), pid));
		last = pid;
	}
	return users;
}

static bool explain_busy(const GPtrArray *busy, GError **error)
{
	g_autofree char *events = text_list(busy, MOST_LISTED);
	error_set(error, ERROR_BUSY, "%s %s in use, and stayed", events,
		  busy->len == 1 ? "is" : "are");
	g_autoptr(GPtrArray) users = find_perf_users();
	g_autofree char *names = text_list(users, MOST_LISTED);
	if (users->len)
		error_hint(error, "These processes have perf events open: %s.", names);
	return error_hint(error,
			  "Stop the kp, perf or BPF program that uses it, then delete again.");
}

static const probe_def *find_event(const GPtrArray *present, const struct event_name *name,
				   GError **error)
{
	for (guint i = 0; i < present->len; i++) {
		const probe_def *def = present->pdata[i];
		if (g_str_equal(def->event, name->event) && g_str_equal(def->group, name->group))
			return def;
	}
	error_set(error, ERROR_NOT_FOUND, "there is no probe event %s:%s", name->group,
		  name->event);
	error_hint(error, "See the probes with kp probe -l.");
	return NULL;
}

/* A site of each event in @names, borrowed from @present, if all of them seem free to go. */
static GPtrArray *choose(struct control *control, const GPtrArray *present, const GArray *names,
			 GError **error)
{
	g_autofree char *text = tracefs_read(control->fs, "dynamic_events", NULL, NULL);
	g_auto(GStrv) dynamic_events = g_strsplit(text ? text : "", "\n", 0);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	for (guint i = 0; i < names->len; i++) {
		const probe_def *def =
			find_event(present, &g_array_index(names, struct event_name, i), error);
		if (!def || !control_open(control, def->kind, error) ||
		    !check_not_enabled(control->fs, def, error) ||
		    !check_no_event_probe(control->fs, dynamic_events, def, error)) {
			if (names->len > 1)
				error_hint(error, "No event was deleted.");
			return NULL;
		}
		g_ptr_array_add(chosen, (void *)def);
	}
	return g_steal_pointer(&chosen);
}

static bool delete_all(struct control *control, const GArray *names, GArray *removed,
		       GError **error)
{
	g_autoptr(GPtrArray) present = tracefs_list_probes(control->fs, error);
	g_autoptr(GPtrArray) chosen = present ? choose(control, present, names, error) : NULL;
	if (!chosen)
		return false;
	g_autoptr(GPtrArray) busy = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < chosen->len; i++) {
		const probe_def *def = chosen->pdata[i];
		log_count_progress("Removing probe events", i, chosen->len);
		int number = control_delete(control, def, NULL);
		if (number == EBUSY)
			g_ptr_array_add(busy, g_strconcat(def->group, ":", def->event, NULL));
		else if (number && number != ENOENT)
			return error_set_errno(error, number, "cannot delete %s:%s", def->group,
					       def->event);
		else if (removed)
			event_names_add(removed, def->group, def->event);
	}
	return !busy->len || explain_busy(busy, error);
}

bool tracefs_delete_events(tracefs *fs, const GArray *names, GArray *removed, GError **error)
{
	struct control control;
	if (!control_start(&control, fs, error))
		return false;
	bool deleted = delete_all(&control, names, removed, error);
	log_count_progress(NULL, 0, 0);
	file_identities_prune(fs);
	control_finish(&control);
	return deleted;
}
