/* Completes what this machine has: processes, modules, events and probes. */
#include "cli/complete/system.h"
#include "buildid-cache/image.h"
#include "elf/running_kernel.h"
#include "events/builtin.h"
#include "probe/resolve/marker_file.h"
#include "probe/saved/saved.h"
#include "tracefs/probes.h"

void complete_processes(struct completion *state)
{
	completion_skip(state, ",");
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	for (const char *name; processes && (name = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*name))
			completion_offer(state, name, NULL);
}

void complete_modules(struct completion *state)
{
	struct search search = { .vmlinux = completion_option(state, "vmlinux"),
				 .symfs = completion_option(state, "symfs") };
	g_autoptr(GPtrArray) installed = image_list_modules(&search);
	for (guint i = 0; i < installed->len; i++)
		completion_offer(state, installed->pdata[i], NULL);
	g_autoptr(GArray) loaded =
		search.vmlinux || search.symfs ? NULL : running_kernel_modules(NULL);
	for (guint i = 0; loaded && i < loaded->len; i++)
		completion_offer(state, g_array_index(loaded, struct loaded_module, i).name, NULL);
	if (!state->lines->len)
		state->kind = COMPLETION_FILES;
}

static void offer_event(struct completion *state, const char *group, const char *event)
{
	g_autofree char *name = g_strjoin(":", group, event, NULL);
	completion_offer(state, name, NULL);
}

void complete_events(struct completion *state)
{
	completion_skip(state, ",{");
	for (const struct builtin_event *event = builtin_events; event->name; event++)
		completion_offer(state, event->name, NULL);
	g_autoptr(GArray) markers = marker_list_cached(NULL, &(struct search){ 0 });
	for (guint i = 0; i < markers->len; i++)
		completion_offer(state, g_array_index(markers, struct cached_marker, i).event,
				 NULL);

	g_autoptr(tracefs) fs = tracefs_open(NULL);
	g_autofree char *group =
		g_strdup_printf("%.*s*", (int)strcspn(state->typed, ":"), state->typed);
	g_autoptr(GArray) events = fs ? tracefs_list_events(fs, group, "*", NULL) : NULL;
	for (guint i = 0; events && i < events->len; i++) {
		const struct event_name *name = &g_array_index(events, struct event_name, i);
		offer_event(state, name->group, name->event);
	}
}

static void offer_defs(struct completion *state, const GPtrArray *defs)
{
	for (guint i = 0; defs && i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		offer_event(state, def->group, def->event);
		if (*state->typed)
			completion_offer(state, def->event, NULL);
	}
}

void complete_installed_probes(struct completion *state)
{
	if (completion_option(state, "cache")) {
		g_autoptr(GPtrArray) probes = saved_list(NULL, NULL, NULL);
		for (guint i = 0; i < probes->len; i++)
			offer_defs(state, ((const saved_probe *)probes->pdata[i])->defs);
		return;
	}
	g_autoptr(tracefs) fs = tracefs_open(NULL);
	g_autoptr(GPtrArray) defs = fs ? tracefs_list_probes(fs, NULL) : NULL;
	offer_defs(state, defs);
}
