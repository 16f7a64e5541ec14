#include "capture/request.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "bpf/attachments.h"
#include "bpf/follow.h"
#include "bpf/library.h"
#include "capture/owner.h"
#include "capture/tracefs/inputs.h"
#include "elf/running_kernel.h"
#include "events/workload.h"
#include "probe/plan/definition.h"
#include "probe/plan/hazards.h"
#include "probe/resolve/marker_owner.h"
#include "probe/saved/portable.h"
#include "probe/tables/columns.h"
#include "tracefs/fetch.h"
#include "tracefs/instance.h"

enum {
	/* Of a pattern, with BPF. capture/many_probes.h has a lower limit for slow kernels. */
	MAX_MATCHED_SITES = 1 << 17
};

struct capture_request *capture_request_new(const char *text, bool is_probe)
{
	struct capture_request *request = g_new(struct capture_request, 1);
	*request = (struct capture_request){ text, is_probe, .events = g_ptr_array_new() };
	return request;
}

void capture_request_free(struct capture_request *request)
{
	g_free(request->filter);
	g_free(request->found_image);
	g_clear_pointer(&request->functions, g_array_unref);
	predicate_free(request->parsed);
	path_plan_free(request->path);
	probe_plan_free(request->plan);
	probe_spec_free(request->spec);
	g_ptr_array_unref(request->events);
	g_free(request);
}

bool capture_request_parse_filter(struct capture_request *request, GError **error)
{
	if (request->filter && !request->parsed)
		request->parsed = predicate_parse(request->filter, error);
	return request->parsed || !request->filter;
}

bool capture_has_bpf(struct capture *capture)
{
	if (!capture->has_asked_for_bpf && library_check_available(&capture->no_bpf))
		follow_check_target(&capture->target, &capture->no_bpf);
	capture->has_asked_for_bpf = true;
	return !capture->no_bpf;
}

tracefs *capture_tracefs(struct capture *capture, GError **error)
{
	if (capture->fs)
		return capture->fs;
	capture->fs = tracefs_open(error);
	if (!capture->fs)
		return NULL;
	capture->probes = temporary_probes_new(capture->fs);
	instances_sweep(capture->fs);
	guint swept = temporary_probes_sweep(capture->fs);
	if (swept)
		capture->inform("Removed %u temporary probe%s of a kp that was killed.", swept,
				text_plural(swept));
	return capture->fs;
}

/* NULL if nothing that is being watched has @marker. */
static char *find_watched_file(const struct capture *capture, const GArray *tasks,
			       const struct probe_marker *marker)
{
	char *const *command = capture->target.command;
	char *path = NULL;
	for (guint i = 0; !path && i < tasks->len; i++)
		path = marker_find_in_process(marker, g_array_index(tasks, pid_t, i),
					      &capture->search);
	if (path || !command)
		return path;
	g_autofree char *program = workload_find_program(command[0], NULL);
	return program && marker_is_in_file(marker, program)
		       ? g_canonicalize_filename(program, NULL)
		       : NULL;
}

static target *open_mapped(struct capture *capture, const GArray *tasks, const char *name,
			   GError **error)
{
	g_auto(watched_file) found = { 0 };
	target *opened = target_set_get_watched(capture->targets, name, tasks, &found, error);
	if (opened && found.note)
		(found.is_doubtful ? capture->warn : capture->inform)("%s", found.note);
	return opened;
}

static bool is_opened_for_another(const struct capture *capture, const target *opened)
{
	for (guint i = 0; i < capture->requests->len; i++)
		if (((const struct capture_request *)capture->requests->pdata[i])->opened == opened)
			return true;
	return false;
}

target *capture_open_target(struct capture *capture, const struct capture_request *request,
			    GError **error)
{
	/* The file that an imported marker or frame names was the exporter's. */
	const struct probe_point *point =
		request->imported ? &(probe_point){ 0 } : &request->spec->point;
	struct target_name name = { request->kind, request->image };
	g_autoptr(GArray) tasks = session_target_list_tasks(&capture->target);
	if (!capture->targets)
		capture->targets = target_set_new(&capture->search);
	if (tasks->len && (point->marker.file || name.kind == IMAGE_PROGRAM))
		return open_mapped(capture, tasks,
				   point->marker.file ? point->marker.file : name.name, error);

	g_autofree char *watched = NULL;
	if (point->kind == POINT_MARKER && name.kind != IMAGE_PROGRAM && !point->marker.file &&
	    !point->marker.build_id)
		watched = find_watched_file(capture, tasks, &point->marker);
	if (watched)
		name = (struct target_name){ IMAGE_PROGRAM, watched };
	target *opened = target_set_for_point(capture->targets, name, point, error);
	if (!opened || target_is_program(opened) || opened->image->running)
		return opened;
	if (opened->image->kind == IMAGE_MODULE &&
	    !running_kernel_has_module(opened->image->module)) {
		if (!is_opened_for_another(capture, opened))
			capture->warn("%s is not loaded, so its probes wait until it is.",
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
	g_autofree char *program = capture->words_are_probes && !has_tasks && !watched->command
					   ? g_find_program_in_path(request->text)
					   : NULL;
	if (program)
		error_hint(error, "To run it as the command, put -- before it.");
	else if (request->opened && request->opened->image->kind == IMAGE_KERNEL &&
		 error_is(*error, ERROR_NOT_FOUND) && (watched->command || has_tasks))
		error_hint(
			error,
			"That is in the kernel. To probe a library or another program, put --exec PATH first.");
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

/* Whether the tallies, the filter or the user's filter name something for which @test holds. */
static bool wants_any(const struct capture *capture, const struct capture_request *request,
		      bool (*test)(const probe_spec *spec, const char *name))
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(request->parsed);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < tests->len; i++)
		g_ptr_array_add(names, ((predicate *)tests->pdata[i])->name);
	if (capture->tally_names)
		g_ptr_array_extend(names, (GPtrArray *)capture->tally_names, NULL, NULL);
	if (capture->user_filter)
		g_ptr_array_extend(names, (GPtrArray *)user_filter_arguments(capture->user_filter),
				   NULL, NULL);
	for (guint i = 0; i < names->len; i++)
		if (test(request->spec, names->pdata[i]))
			return true;
	return false;
}

static bool is_duration(G_GNUC_UNUSED const probe_spec *spec, const char *name)
{
	return g_str_equal(name, NAME_DURATION);
}

/* "ret", a part such as "ret.Ok", or a further result such as "ret1". */
static bool is_name_of_result(const char *name)
{
	return g_regex_match_simple("^" RESULT_NAME "[0-9]*($|[.[])", name, G_REGEX_RAW, 0);
}

static bool is_result(const probe_spec *spec, const char *name)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (!g_strcmp0(spec->arguments[i].name, RESULT_NAME))
			return false;
	return is_name_of_result(name);
}

static bool may_be_parameter(G_GNUC_UNUSED const probe_spec *spec, const char *name)
{
	return !column_is_builtin(name) && !is_name_of_result(name);
}

/* What is only counted gets a return's result and parameters only if something may ask for them. */
static probe_plan *plan_with_implied(const struct capture *capture, struct capture_request *request,
				     const struct plan_options *options, GError **error)
{
	bool shows_all = capture->purpose == CAPTURE_SAMPLES;
	bool names_result = wants_any(capture, request, is_result);
	struct implied_values wanted = {
		.parameters = shows_all || wants_any(capture, request, may_be_parameter),
		.result = shows_all || names_result,
		.untyped_result = names_result,
	};
	if (request->imported)
		return portable_plan_fit(request->imported, request->spec, request->opened, options,
					 wanted, error);
	return probe_plan_with_implied(request->opened, request->spec, options, wanted, error);
}

static probe_plan *plan_for(const struct capture *capture, struct capture_request *request,
			    const struct backend *chosen, GError **error)
{
	struct plan_options options = capture->plan_options;
	options.backend = request->backend = chosen;
	if (!options.most_sites && chosen == &bpf_backend && request->spec->point.pattern)
		options.most_sites = MAX_MATCHED_SITES;
	options.functions = request->functions;
	options.no_inlines |= capture->graph_root && request->spec->point.pattern;
	options.conditions = options.enables = true;
	options.no_inlines |= request->use == USE_PATH;
	options.follows = chosen == &bpf_backend || capture->purpose != CAPTURE_COUNTS;
	options.raw_at_entry = request->timing == TIMING_FUNCTION;
	options.entries = request->timing == TIMING_FUNCTION ||
			  capture->purpose == CAPTURE_SAMPLES ||
			  (options.follows && wants_any(capture, request, is_duration));
	return request->make_plan ? request->make_plan(request, &options, error)
				  : plan_with_implied(capture, request, &options, error);
}

static bool has_fetch_for_kernel_only(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++) {
		struct fetch_shape shape;
		if (spec->arguments[i].kind == ARGUMENT_RAW &&
		    fetch_parse(spec->arguments[i].base, &shape, NULL) && shape.base >= FETCH_TEXT)
			return true;
	}
	return false;
}

/* NULL if BPF can serve @request. It has to know where the kernel's code and data are. */
static const char *find_obstacle(struct capture *capture, const struct capture_request *request)
{
	const target *opened = request->opened;
	uint64_t text;
	if (!capture_has_bpf(capture))
		return capture->no_bpf->message;
	if (has_fetch_for_kernel_only(request->spec))
		return "one of its fetches is known only to the kernel's own parser";
	if (target_is_program(opened))
		return NULL;
	if (!opened->image->running)
		return "its module is not loaded yet";
	return kallsyms_find(KALLSYMS_PATH, "_stext", &text, NULL)
		       ? NULL
		       : "the kernel hides its addresses";
}

bool capture_check_bpf(struct capture *capture, const struct capture_request *request,
		       const char *option, GError **error)
{
	const char *obstacle = find_obstacle(capture, request);
	if (!obstacle)
		return true;
	g_auto(GStrv) lines = g_strsplit(obstacle, "\n", 2);
	error_set(error, ERROR_UNSUPPORTED, "%s needs BPF, but %s", option, lines[0]);
	return lines[1] && error_hint(error, "%s", g_strstrip(lines[1]));
}

void capture_tell_warnings(const struct capture *capture, const probe_plan *plan)
{
	g_autoptr(GPtrArray) warnings = probe_plan_warnings(plan);
	for (guint i = 0; i < warnings->len; i++)
		capture->warn("%s", (const char *)warnings->pdata[i]);
}

static bool reads_values(const probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++)
		if (((const struct plan_site *)plan->sites->pdata[i])->fields->len)
			return true;
	return false;
}

static void tell_cost(struct capture *capture, const char *obstacle)
{
	if (capture->has_told_cost || library_is_turned_off())
		return;
	capture->has_told_cost = true;
	capture->inform(
		"Values are read without BPF: %.*s. So @entry values and strings with a length are left out, a string "
		"that is not paged in is (fault), and hits cost more.",
		(int)strcspn(obstacle, "\n"), obstacle);
}

static bool has_entries(const probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++)
		if (((const struct plan_site *)plan->sites->pdata[i])->role == ROLE_PAIRED_ENTRY)
			return true;
	return false;
}

/*
 * Hits that carry nothing need no program, and start and end sooner without one; unless there are
 * many functions, each of which would need an event.
 */
static bool gains_from_bpf(const struct capture *capture, const struct capture_request *request)
{
	if (capture->purpose == CAPTURE_TALLIES || capture->user_filter || request->parsed ||
	    capture->graph_root || probe_plan_has_steps(request->plan) ||
	    (request->spec->point.pattern && request->plan->sites->len > FEW_SITES))
		return true;
	return capture->purpose == CAPTURE_SAMPLES &&
	       (reads_values(request->plan) || has_entries(request->plan));
}

static bool may_work_with_bpf(const struct capture_request *request, const GError *refusal)
{
	return !library_is_turned_off() &&
	       (strstr(refusal->message, "BPF") ||
		(error_is(refusal, ERROR_NOT_FOUND) && request->spec->argument_count));
}

/* For the whole run, which is too late once another probe has been planned for it. */
static bool give_up_bpf(struct capture *capture, const struct capture_request *request,
			const char *obstacle, GError **error)
{
	bool is_first = request == capture->requests->pdata[0];
	error_set(is_first ? &capture->no_bpf : error, ERROR_UNSUPPORTED, "BPF cannot read %s: %s",
		  request->text, obstacle);
	return is_first || error_hint(error, TALLIES_WITHOUT_BPF_HINT);
}

bool capture_plan_opened(struct capture *capture, struct capture_request *request, GError **error)
{
	if (request->avoids_bpf) {
		request->plan = plan_for(capture, request, &tracefs_backend, error);
		return request->plan;
	}
	const char *obstacle = find_obstacle(capture, request);
	if (obstacle && (capture->user_filter || capture->graph_root))
		return capture_check_bpf(capture, request,
					 capture->graph_root ? "--graph" : "--bpf-filter", error);
	if (obstacle && capture->purpose == CAPTURE_TALLIES && !capture->no_bpf &&
	    !give_up_bpf(capture, request, obstacle, error))
		return false;
	const struct backend *chosen = obstacle ? &tracefs_backend : &bpf_backend;
	/* With nothing between the kernel and its counter, only the kernel can apply a filter. */
	if (obstacle && capture->purpose == CAPTURE_COUNTS && request->parsed)
		chosen = &definition_backend;
	request->plan = plan_for(capture, request, chosen, error);
	if (!request->plan && obstacle && may_work_with_bpf(request, *error))
		error_hint(error, "kp reads more with BPF, but %.*s.", (int)strcspn(obstacle, "\n"),
			   obstacle);
	if (!request->plan)
		return hint_misplaced(capture, request, error);
	probe_plan_drop_needless_omissions(request->plan, request->spec);
	if (request->spec->point.pattern && !target_is_program(request->opened))
		probe_plan_drop_hazards(request->plan);
	if (!obstacle && !gains_from_bpf(capture, request))
		request->backend = &tracefs_backend;
	if (obstacle && reads_values(request->plan) &&
	    (capture->purpose == CAPTURE_SAMPLES ||
	     (capture->purpose == CAPTURE_COUNTS && request->parsed)))
		tell_cost(capture, obstacle);
	log_verbose("%s goes through %s", request->text,
		    request->backend == &bpf_backend ? "BPF" : "tracefs");

	capture_tell_warnings(capture, request->plan);
	renumber_chains(capture, request->plan);
	return true;
}

/* A function stands for its return, and may name its $retval, which only a return probe can. */
static probe_spec *parse_as_call(const char *typed, GError **error)
{
	g_autoptr(GString) text = g_string_new(typed);
	probe_spec *spec = probe_spec_parse(typed, NULL);
	if (!spec && strstr(typed, "$retval") && !strstr(typed, "%return"))
		g_string_insert(text, (gssize)strcspn(typed, " \t"), "%return");
	spec = spec ? spec : probe_spec_parse(text->str, error);
	if (spec && spec->point.kind != POINT_MARKER && spec->point.position == POSITION_ENTRY)
		spec->point.position = POSITION_RETURN;
	return spec;
}

static probe_spec *parse_timed_function(const char *typed, GError **error)
{
	g_autoptr(probe_spec) spec = parse_as_call(typed, error);
	if (!spec)
		return NULL;
	if (spec->point.position != POSITION_RETURN) {
		error_set(error, ERROR_USAGE, "'%s' is no function, so it has no return to time",
			  typed);
		error_hint(error, "Name where the time ends too: --latency 'BEGIN,END'");
		return NULL;
	}
	return g_steal_pointer(&spec);
}

probe_spec *capture_request_parse(const struct capture_request *request, GError **error)
{
	return request->timing == TIMING_FUNCTION ? parse_timed_function(request->text, error)
						  : probe_spec_parse(request->text, error);
}

bool capture_plan_probe(struct capture *capture, struct capture_request *request, GError **error)
{
	if (request->make_plan)
		return capture_request_parse_filter(request, error) &&
		       capture_tracefs(capture, error) &&
		       capture_plan_opened(capture, request, error);
	request->spec = capture->graph_root ? parse_as_call(request->text, error)
					    : capture_request_parse(request, error);
	if (!request->spec)
		return hint_misplaced(capture, request, error);
	/* Before the work of resolving, which a user without the privilege need not wait for. */
	if (!capture_request_parse_filter(request, error) || !capture_tracefs(capture, error))
		return false;
	g_autoptr(GArray) tasks = session_target_list_tasks(&capture->target);
	if (!capture->targets)
		capture->targets = target_set_new(&capture->search);
	if (!request->functions && !owner_find(capture, request, tasks, error))
		return false;
	request->opened = capture_open_target(capture, request, error);
	return request->opened && capture_plan_opened(capture, request, error);
}
