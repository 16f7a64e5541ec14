#include "cli/capture.h"

#include "base/error.h"
#include "base/filter.h"
#include "bpf/user_filter.h"
#include "capture/temporary_guard.h"
#include "capture/traced_filter.h"
#include "cli/capture_bpf.h"
#include "cli/capture_probes.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "events/cgroup.h"
#include "events/parse.h"
#include "events/tracepoints.h"
#include "tracefs/events.h"
#include "tracefs/tail_event.h"

struct finder {
	struct capture *capture;
	const struct capture_request *request;
};

static void free_request(void *data)
{
	struct capture_request *request = data;
	g_free(request->filter);
	probe_plan_free(request->plan);
	probe_spec_free(request->spec);
	g_ptr_array_unref(request->events);
	g_free(request);
}

void capture_init(struct capture *capture, const struct arguments *arguments)
{
	*capture = (struct capture){
		.requests = g_ptr_array_new_with_free_func(free_request),
		.target.command = arguments->words->len ? (char **)arguments->words->pdata : NULL,
		.plan_options = { .conditions = true, .result_name = "ret" },
		.events = event_array_new(),
		.watched_defs = probe_def_array_new(),
		.cgroups = g_ptr_array_new_null_terminated(1, NULL, TRUE),
	};
}

static bool check_uretprobe_used(const struct capture *capture, GError **error)
{
	bool is_used = !capture->plan_options.uretprobe;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		is_used |= request->is_probe && target_is_program(request->opened) &&
			   request->spec->point.position == POSITION_RETURN;
	}
	return is_used || error_set(error, ERROR_USAGE, URETPROBE_UNUSED);
}

bool capture_plan(struct capture *capture, GError **error)
{
	capture->plan_options.unsaved = capture->aggregates || capture->filter_path;
	if (capture->aggregates || capture->filter_path)
		capture->guard = temporary_guard_start();
	if (!capture_check_options(capture, error))
		return false;
	for (guint i = 0; i < capture->requests->len; i++) {
		struct capture_request *request = capture->requests->pdata[i];
		if (request->is_probe && !capture_plan_probe(capture, request, error))
			return false;
	}
	if (!check_uretprobe_used(capture, error))
		return false;
	if (capture->filter_path)
		capture->filter = user_filter_load(capture->filter_path, error);
	return capture->filter || !capture->filter_path;
}

static bool has_event(const GPtrArray *events, const char *group, const char *name)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event_tracepoint *point =
			&((struct event *)events->pdata[i])->tracepoint;
		if (!g_strcmp0(point->group, group) && !g_strcmp0(point->name, name))
			return true;
	}
	return false;
}

/* NAME__return stands for NAME__tail too, also where a function has only tail calls. */
static bool find_with_tails(const tracefs *fs, const char *group, const char *name,
			    GPtrArray *events, GError **error)
{
	if (!tracepoints_find(fs, group, name, events, error))
		return false;
	g_autoptr(GArray) tails =
		strstr(name, "return") || strpbrk(name, "*?[")
			? tracefs_list_events(fs, group, "*" TAIL_SUFFIX "*", NULL)
			: NULL;
	for (guint i = 0; tails && i < tails->len; i++) {
		const struct event_name *tail = &g_array_index(tails, struct event_name, i);
		g_autofree char *returns = return_event_of_tail(tail->event);
		if (!returns || !glob_match(name, returns) ||
		    has_event(events, tail->group, tail->event))
			continue;
		if (!tracepoints_find(fs, tail->group, tail->event, events, error))
			return false;
		((struct event *)events->pdata[events->len - 1])->is_implied = true;
	}
	return true;
}

static bool find_tracepoints(void *context, const char *group, const char *name, GPtrArray *events,
			     GError **error)
{
	const struct finder *finder = context;
	const tracefs *fs = capture_tracefs(finder->capture, error);
	bool is_marker = g_str_has_prefix(group, "sdt_");
	guint before = events->len;
	/* With --exec, a marker is that file's, whatever has been added under its name. */
	if (!fs || (!(is_marker && finder->request->image) &&
		    !find_with_tails(fs, group, name, events, error)))
		return false;
	if (events->len > before)
		return true;
	if (is_marker)
		return capture_install_markers(finder->capture, finder->request, group, name,
					       events, error);
	return tracepoints_refuse(fs, group, name, error);
}

GPtrArray *capture_list_sites(const struct capture_request *request, const struct event *event)
{
	GPtrArray *sites = g_ptr_array_new();
	for (guint i = 0; request->plan && i < request->plan->sites->len; i++) {
		struct plan_site *site = request->plan->sites->pdata[i];
		if (!g_strcmp0(site->def->group, event->tracepoint.group) &&
		    !g_strcmp0(site->def->event, event->tracepoint.name))
			g_ptr_array_add(sites, site);
	}
	return sites;
}

/* Whether @event only supplies the arguments of a return. */
static bool is_paired_entry(const struct capture_request *request, const struct event *event)
{
	g_autoptr(GPtrArray) sites = capture_list_sites(request, event);
	return sites->len && ((const struct plan_site *)sites->pdata[0])->role == ROLE_PAIRED_ENTRY;
}

/* A tail call has no result to test. Its event keeps all hits, so that no call vanishes. */
static bool lacks_filtered_field(const struct capture_request *request, const struct event *event)
{
	g_autofree char *returns =
		event_is_probe(event) ? return_event_of_tail(event->tracepoint.name) : NULL;
	g_autoptr(traced_filter) parsed = returns ? traced_filter_new(request->filter, NULL) : NULL;
	const GPtrArray *tests = parsed ? traced_filter_tests(parsed) : NULL;
	for (guint i = 0; tests && i < tests->len; i++) {
		const char *field = ((const struct filter_test *)tests->pdata[i])->field;
		if (g_str_has_prefix(field, "common_") ||
		    g_strv_contains((const char *[]){ "comm", "COMM", "cpu", "CPU", NULL }, field))
			continue;
		message_warning(
			"%s has no '%s' to test, so it keeps every call that leaves by a tail call.",
			event->name, field);
		return true;
	}
	return false;
}

/* One that was also named is taken once, as it was named. */
static void drop_implied_repeats(struct capture *capture)
{
	GPtrArray *events = capture->events;
	for (guint i = events->len; i--;) {
		struct event *event = events->pdata[i];
		bool is_named = false;
		for (guint k = 0; event->is_implied && !event->leader && k < events->len; k++) {
			const struct event *other = events->pdata[k];
			is_named |= !other->is_implied && event_is_tracepoint(other) &&
				    other->attr.config == event->attr.config;
		}
		for (guint k = 0; is_named && k < capture->requests->len; k++)
			g_ptr_array_remove(
				((struct capture_request *)capture->requests->pdata[k])->events,
				event);
		if (is_named)
			g_ptr_array_remove_index(events, i);
	}
}

static bool install_request(struct capture *capture, struct capture_request *request,
			    GError **error)
{
	GPtrArray *events = capture->events;
	guint first = events->len;
	struct finder finder = { capture, request };
	if (request->is_probe
		    ? !capture_install_probe(capture, request, events, error)
		    : !events_parse(request->text, find_tracepoints, &finder, events, error))
		return false;
	bool is_filtered = request->filter && !(request->is_probe && capture->traces);
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];
		g_ptr_array_add(request->events, event);
		if (is_filtered && !is_paired_entry(request, event) &&
		    !lacks_filtered_field(request, event) &&
		    !event_add_filter(event, request->filter, error))
			return false;
	}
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
	guint count = strchr(names, ',') ? 0 : capture->requests_before_cgroup;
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
	drop_implied_repeats(capture);
	if (!capture->filter && !capture->aggregates && !capture->traces)
		capture_prepare_steps(capture);
	return (!capture->cgroups->len || assign_cgroups(capture, error)) &&
	       (!capture->filter || capture->aggregates || capture_prepare_filter(capture, error));
}

int capture_finish_command(const struct session *session)
{
	if (session->rewritten) {
		losses_warn("a process is about to write to %s, so kp stopped early and takes its "
			    "probes out. Run kp again once the file is complete.",
			    session->rewritten);
		return EXIT_FAILED;
	}
	int status = session_exit_status(session);
	if (!session->workload)
		return status;
	const char *name = session->target->command[0];
	int number = workload_signal(session->workload);
	if (number && number != SIGINT && number != SIGPIPE)
		message_warning("%s was ended by a signal: %s.", name, g_strsignal(number));
	if (!workload_end(session->workload))
		message_warning("%s was sent SIGTERM, and is still running as process %d.", name,
				workload_pid(session->workload));
	return status;
}

int capture_end(struct capture *capture, int status, GError **error)
{
	capture_detach_filter(capture);
	for (guint i = 0; i < capture->events->len; i++)
		event_close(capture->events->pdata[i]);
	g_autoptr(GError) failure = NULL;
	if (!temporary_probes_end(capture->probes, &failure) && *error)
		message_error(NULL, failure);
	else if (failure)
		g_propagate_error(error, g_steal_pointer(&failure));
	temporary_guard_end(capture->guard);

	g_ptr_array_unref(capture->requests);
	g_ptr_array_unref(capture->events);
	g_ptr_array_unref(capture->cgroups);
	event_namer_free(capture->namer);
	target_set_free(capture->targets);
	g_clear_pointer(&capture->target.cpus, g_array_unref);
	g_clear_pointer(&capture->target.processes, g_array_unref);
	g_clear_pointer(&capture->target.threads, g_array_unref);
	g_clear_pointer(&capture->filtered, g_ptr_array_unref);
	g_ptr_array_unref(capture->watched_defs);
	user_filter_free(capture->filter);
	tracefs_free(capture->fs);
	return status;
}
