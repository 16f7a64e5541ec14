#include "capture/capture.h"

#include "base/error.h"
#include "capture/bpf_source.h"
#include "capture/graph.h"
#include "capture/hidden.h"
#include "capture/hit_writer.h"
#include "capture/imports.h"
#include "capture/named_events.h"
#include "capture/path_request.h"
#include "capture/request.h"
#include "capture/tables.h"
#include "capture/tally_keys.h"
#include "capture/temporary_guard.h"
#include "capture/tracefs/source.h"
#include "capture/watch/request.h"
#include "capture/watch/source.h"
#include "events/cgroup.h"

void capture_init(struct capture *capture, enum capture_purpose purpose)
{
	*capture = (struct capture){
		.purpose = purpose,
		.requests = g_ptr_array_new_with_free_func((GDestroyNotify)capture_request_free),
		.implied_requests =
			g_ptr_array_new_with_free_func((GDestroyNotify)capture_request_free),
		.cgroups = g_ptr_array_new_null_terminated(1, NULL, TRUE),
		.offered = g_array_new(FALSE, FALSE, sizeof(struct target_name)),
		.imports = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
		.events = event_array_new(),
		.unfiltered_events = g_ptr_array_new(),
		.namer = event_namer_new(NULL, true),
		.bpf_tables = hit_tables_new(),
		.tracefs_tables = hit_tables_new(),
		.table_events = g_array_new(FALSE, FALSE, sizeof(struct table_events)),
		.writer = hit_writer_new(),
		.typed_keys = g_array_new(FALSE, FALSE, sizeof(struct typed_key)),
		.expanded_names = g_ptr_array_new(),
	};
}

struct capture_request *capture_add_request(struct capture *capture, const char *text,
					    bool is_probe)
{
	struct capture_request *request = capture_request_new(text, is_probe);
	g_ptr_array_add(capture->requests, request);
	return request;
}

bool capture_has_use(const struct capture *capture, enum request_use use)
{
	for (guint i = 0; i < capture->requests->len; i++)
		if (((const struct capture_request *)capture->requests->pdata[i])->use == use)
			return true;
	return false;
}

static bool check_options_used(const struct capture *capture, GError **error)
{
	const struct value_limits *limits = &capture->plan_options.limits;
	bool is_used = !capture->plan_options.uretprobe, has_probe = false;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		is_used |= request->is_probe && target_is_program(request->opened) &&
			   request->spec->point.position == POSITION_RETURN;
		has_probe |= request->is_probe;
	}
	if (!has_probe && (limits->depth || limits->elements || limits->bytes || limits->follow))
		return error_set(
			error, ERROR_USAGE,
			"--max-depth, --max-elements, --max-bytes and --follow are for the values of a temporary probe, and there is none");
	return is_used || error_set(error, ERROR_USAGE, URETPROBE_UNUSED);
}

static bool plan_request(struct capture *capture, struct capture_request *request, GError **error)
{
	if (request->imported)
		return imports_plan(capture, request, error);
	if (request->use == USE_WATCH)
		return capture_plan_watch(capture, request, error);
	if (request->use == USE_PATH)
		return capture_plan_path(capture, request, error);
	return !request->is_probe || capture_plan_probe(capture, request, error);
}

bool capture_plan(struct capture *capture, GError **error)
{
	bool may_add_probes = capture->user_filter_path || capture->purpose == CAPTURE_TALLIES;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		may_add_probes |= request->is_probe || strchr(request->text, ':');
	}
	if (may_add_probes)
		capture->guard = temporary_guard_start();
	if (capture->user_filter_path) {
		capture->user_filter = user_filter_load(capture->user_filter_path, error);
		if (!capture->user_filter)
			return false;
	}
	if (capture->graph_root)
		return graph_plan(capture, error) && check_options_used(capture, error);
	for (guint i = 0; i < capture->requests->len; i++)
		if (!plan_request(capture, capture->requests->pdata[i], error))
			return false;
	return check_options_used(capture, error) &&
	       (!capture->tally_names || capture_expand_keys(capture, error));
}

static bool install_request(struct capture *capture, struct capture_request *request,
			    GError **error)
{
	guint first = capture->events->len;
	if (request->is_probe ? !capture_add_probe(capture, request, request, error)
			      : !capture_add_named_events(capture, request, error))
		return false;
	for (guint i = first; i < capture->events->len; i++)
		g_ptr_array_add(request->events, capture->events->pdata[i]);
	if (request->timing != TIMING_BEGIN && !capture_finish_tables(capture, request, error))
		return false;
	if (request->stops && !install_request(capture, request->stops, error))
		return false;
	if (request->stops)
		g_ptr_array_extend(request->events, request->stops->events, NULL, NULL);
	return true;
}

/* A probe takes one entry of -G, however many events it has become. */
static bool shares_cgroup(const struct capture_request *request, guint index)
{
	return index && (request->is_probe ||
			 ((const struct event *)request->events->pdata[index])->is_implied);
}

static bool assign_cgroups(const struct capture *capture, GError **error)
{
	g_autofree char *names = g_strjoinv(",", (char **)capture->cgroups->pdata);
	/* As in perf, a single name leaves out the events after it, unless there is none before. */
	guint count =
		strchr(names, ',') || capture->graph_root ? 0 : capture->requests_before_cgroup;
	if (capture->graph_root && strchr(names, ','))
		return error_set(error, ERROR_USAGE, "with --graph, -G takes one cgroup");
	g_autoptr(GPtrArray) named = g_ptr_array_new();
	for (guint i = 0; i < (count ? count : capture->requests->len); i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		for (guint j = 0; j < request->events->len; j++)
			if (!shares_cgroup(request, j))
				g_ptr_array_add(named, request->events->pdata[j]);
	}
	if (!cgroups_assign(named, names, error))
		return false;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		struct event *const *events = (void *)request->events->pdata;
		for (guint j = 0; j < request->events->len; j++)
			if (shares_cgroup(request, j))
				events[j]->cgroup = g_strdup(events[j - 1]->cgroup);
	}
	return true;
}

bool capture_install(struct capture *capture, GError **error)
{
	for (guint i = 0; i < capture->requests->len; i++)
		if (!install_request(capture, capture->requests->pdata[i], error))
			return false;
	if (!imports_check_offers(capture, error) || !capture_check_wanted_names(capture, error) ||
	    (capture->graph_root && !graph_check_tables(capture, error)) ||
	    (capture->cgroups->len && !assign_cgroups(capture, error)))
		return false;
	for (guint i = 0; i < capture->table_events->len; i++) {
		const struct table_events *shown =
			&g_array_index(capture->table_events, struct table_events, i);
		if (!shown->event && !shown->tail_event)
			return error_set(error, ERROR_BAD_DATA, "%s has no site that can be traced",
					 shown->table->name);
		shown->table->cgroup = (shown->event ? shown->event : shown->tail_event)->cgroup;
		if (capture->purpose == CAPTURE_SAMPLES &&
		    !hit_writer_add_table(capture->writer, shown, capture->events, error))
			return false;
	}
	if (!capture_add_enablers(capture, capture->requests, error) ||
	    !capture_add_enablers(capture, capture->implied_requests, error))
		return false;
	if (capture_has_use(capture, USE_WATCH)) {
		capture->watches = watch_source_new(capture, error);
		return capture->watches;
	}
	if (capture->tracefs_tables->tables->len) {
		capture->fallback = tracefs_source_new(capture, error);
		if (!capture->fallback)
			return false;
	}
	if (capture->bpf_tables->tables->len)
		capture->bpf = bpf_source_new(capture, error);
	return capture->bpf || !capture->bpf_tables->tables->len;
}

bool capture_attach(struct capture *capture, struct session *session, GError **error)
{
	if (capture->watches)
		return watch_source_attach(capture->watches, session, error);
	return !capture->bpf || bpf_source_attach(capture->bpf, session, error);
}

bool capture_names_functions(const struct capture *capture)
{
	for (guint i = 0; i < capture->table_events->len; i++) {
		const struct hit_table *table =
			g_array_index(capture->table_events, struct table_events, i).table;
		for (guint k = 0; k < table->fields->len; k++)
			if (hit_table_field(table, k)->type.kind == VALUE_SYMBOL &&
			    hit_site_is_user(table->sites->pdata[0]))
				return true;
	}
	return false;
}

programs *capture_programs(const struct capture *capture)
{
	return capture->bpf ? bpf_source_programs(capture->bpf) : NULL;
}

tallies *capture_take_tallies(struct capture *capture, bool is_last, GError **error)
{
	if (capture->bpf)
		return programs_take(capture_programs(capture), error);
	tallies *counted = adder_take(tracefs_source_adder(capture->fallback), is_last);
	counted->open_calls = tracefs_source_count_open_calls(capture->fallback);
	hit_writer_take_losses(capture->writer, counted->losses);
	return counted;
}

GArray *capture_take_stacks(struct capture *capture)
{
	return adder_take_stacks(tracefs_source_adder(capture->fallback));
}

uint64_t capture_count_lost(struct capture *capture)
{
	uint64_t *counts = capture->counted_losses, unsent = 0;
	g_autoptr(tallies) counted = programs_take(capture_programs(capture), NULL);
	for (int i = 0; counted && i < LOSS_KINDS; i++)
		counts[i] += counted->losses[i];
	sampler_count_lost(bpf_source_output(capture->bpf), &unsent);
	return unsent + counts[LOSS_NO_ROOM] + counts[LOSS_UNKNOWN_SITE];
}

struct capture_losses capture_detach(struct capture *capture)
{
	struct capture_losses losses = { 0 };
	programs *loaded = capture_programs(capture);
	g_autoptr(tallies) counted = loaded ? programs_take(loaded, NULL) : NULL;
	if (counted) {
		for (int i = 0; i < LOSS_KINDS; i++)
			losses.counts[i] = capture->counted_losses[i] + counted->losses[i];
		losses.skipped = programs_skipped_hits(loaded);
		losses.open_calls = counted->open_calls;
	}
	if (capture->bpf)
		bpf_source_detach(capture->bpf);
	if (capture->fallback)
		losses.open_calls += tracefs_source_count_open_calls(capture->fallback);
	hit_writer_take_losses(capture->writer, losses.counts);
	return losses;
}

bool capture_end(struct capture *capture, GError **error)
{
	watch_source_free(capture->watches);
	bpf_source_free(capture->bpf);
	tracefs_source_free(capture->fallback);
	for (guint i = 0; i < capture->events->len; i++)
		event_close(capture->events->pdata[i]);
	bool is_clean = temporary_probes_end(capture->probes, error);
	temporary_guard_end(capture->guard);

	hit_writer_free(capture->writer);
	g_array_unref(capture->typed_keys);
	g_ptr_array_unref(capture->expanded_names);
	g_array_unref(capture->table_events);
	hit_tables_free(capture->bpf_tables);
	hit_tables_free(capture->tracefs_tables);
	g_ptr_array_unref(capture->implied_requests);
	g_ptr_array_unref(capture->requests);
	g_ptr_array_unref(capture->events);
	g_ptr_array_unref(capture->unfiltered_events);
	g_ptr_array_unref(capture->cgroups);
	g_ptr_array_unref(capture->imports);
	g_array_unref(capture->offered);
	event_namer_free(capture->namer);
	target_set_free(capture->targets);
	g_clear_pointer(&capture->target.cpus, g_array_unref);
	g_clear_pointer(&capture->target.processes, g_array_unref);
	g_clear_pointer(&capture->target.threads, g_array_unref);
	g_clear_error(&capture->no_bpf);
	user_filter_free(capture->user_filter);
	tracefs_free(capture->fs);
	return is_clean;
}
