#include "cli/capture_probes.h"

#include "base/error.h"
#include "base/text.h"
#include "bpf/library.h"
#include "capture/traced_plan.h"
#include "cli/message.h"
#include "elf/running_kernel.h"
#include "probe/resolve/marker_owner.h"
#include "tracefs/check.h"

tracefs *capture_tracefs(struct capture *capture, GError **error)
{
	if (capture->fs)
		return capture->fs;
	capture->fs = tracefs_open(error);
	if (!capture->fs)
		return NULL;
	capture->probes = temporary_probes_new(capture->fs);
	guint swept = temporary_probes_sweep(capture->fs);
	if (swept)
		message_info("Removed %u temporary probe%s of a kp that was killed.", swept,
			     text_plural(swept));
	return capture->fs;
}

static char *find_in_tasks(const struct probe_marker *marker, const GArray *tasks)
{
	char *path = NULL;
	for (guint i = 0; !path && tasks && i < tasks->len; i++)
		path = marker_find_in_process(marker, g_array_index(tasks, pid_t, i));
	return path;
}

/* NULL if nothing that is being watched has @marker. */
static char *find_watched_file(const struct session_target *watched,
			       const struct probe_marker *marker)
{
	char *path = find_in_tasks(marker, watched->processes);
	path = path ? path : find_in_tasks(marker, watched->threads);
	if (path || !watched->command)
		return path;
	g_autofree char *program = workload_find_program(watched->command[0], NULL);
	return program && marker_is_in_file(marker, program)
		       ? g_canonicalize_filename(program, NULL)
		       : NULL;
}

static target *open_target(struct capture *capture, const struct capture_request *request,
			   GError **error)
{
	const struct probe_point *point = &request->spec->point;
	struct target_name name = { request->kind, request->image };
	g_autofree char *watched = NULL;
	if (point->kind == POINT_MARKER && name.kind != IMAGE_PROGRAM && !point->marker.file &&
	    !point->marker.build_id)
		watched = find_watched_file(&capture->target, &point->marker);
	if (watched)
		name = (struct target_name){ IMAGE_PROGRAM, watched };

	if (!capture->targets)
		capture->targets = target_set_new(&capture->search);
	target *opened = target_set_for_point(capture->targets, name, point, error);
	if (!opened || target_is_program(opened) || opened->image->running)
		return opened;
	if (opened->image->kind == IMAGE_MODULE &&
	    !running_kernel_has_module(opened->image->module)) {
		message_warning("%s is not loaded, so its probes wait until it is.",
				opened->image->module);
		return opened;
	}
	error_set(error, ERROR_BAD_DATA, "%s is not the build that is running",
		  opened->image->path);
	return NULL;
}

/* For a word that may have been meant as something else, or somewhere else. Returns false. */
static bool hint_misplaced(const struct capture *capture, const struct capture_request *request,
			   GError **error)
{
	const struct session_target *watched = &capture->target;
	bool has_tasks = session_target_has_tasks(watched);
	g_autofree char *program = capture->traces && !has_tasks && !watched->command
					   ? g_find_program_in_path(request->text)
					   : NULL;
	if (program)
		error_hint(error, "To run it as the command, put -- before it.");
	else if (request->opened && request->opened->image->kind == IMAGE_KERNEL &&
		 error_is(*error, ERROR_NOT_FOUND) && (watched->command || has_tasks))
		error_hint(error,
			   "That is in the kernel. To probe a program, put --exec PATH first.");
	return false;
}

/* BPF keeps the phases of all probes in one map. */
static void renumber_chains(struct capture *capture, const probe_plan *plan)
{
	unsigned before = capture->chains;
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		site->chain += site->step ? before : 0;
		capture->chains = MAX(capture->chains, site->chain);
	}
}

static bool make_plan(struct capture *capture, struct capture_request *request, GError **error)
{
	/* kp trace takes the steps as it reads the hits. The other commands have BPF do it. */
	capture->plan_options.follows =
		capture->plan_options.follows || capture->traces || capture->aggregates ||
		(target_is_program(request->opened) && library_can_attach());
	request->plan = capture->traces ? traced_plan_new(request->opened, request->spec,
							  capture->plan_options, error)
					: probe_plan_new(request->opened, request->spec,
							 &capture->plan_options, error);
	if (!request->plan)
		return hint_misplaced(capture, request, error);
	g_autoptr(GPtrArray) warnings = probe_plan_warnings(request->plan);
	for (guint i = 0; i < warnings->len; i++)
		message_warning("%s", (const char *)warnings->pdata[i]);
	renumber_chains(capture, request->plan);
	if (capture->traces)
		traced_plan_prepare(request->plan, request->opened);

	if (!capture->namer)
		capture->namer = event_namer_new(NULL, true);
	return event_namer_apply(capture->namer, request->plan, request->opened->features.append,
				 error);
}

bool capture_plan_probe(struct capture *capture, struct capture_request *request, GError **error)
{
	request->spec = probe_spec_parse(request->text, error);
	if (!request->spec)
		return hint_misplaced(capture, request, error);
	/* Before the work of resolving, which a user without the privilege need not wait for. */
	if (!capture_tracefs(capture, error))
		return false;
	request->opened = open_target(capture, request, error);
	return request->opened && make_plan(capture, request, error);
}

bool capture_install_probe(struct capture *capture, const struct capture_request *request,
			   GPtrArray *events, GError **error)
{
	g_autoptr(GPtrArray) defs = g_ptr_array_new();
	for (guint i = 0; i < request->plan->sites->len; i++) {
		probe_def *def = ((struct plan_site *)request->plan->sites->pdata[i])->def;
		/* By default the kernel follows about ten calls at once, and misses the rest. */
		if (def->kind == PROBE_KERNEL && def->is_return && !def->max_active)
			def->max_active = PROBE_MOST_ACTIVE;
		g_ptr_array_add(defs, def);
	}
	return temporary_probes_add(capture->probes, defs, events, error);
}

bool capture_install_markers(struct capture *capture, const struct capture_request *request,
			     const char *group, const char *name, GPtrArray *events, GError **error)
{
	g_autofree char *text = g_strconcat("%", group, ":", name, NULL);
	struct capture_request marker = { text, true, request->kind, request->image };
	bool is_added = capture_plan_probe(capture, &marker, error) &&
			capture_install_probe(capture, &marker, events, error);
	probe_plan_free(marker.plan);
	probe_spec_free(marker.spec);
	return is_added;
}
