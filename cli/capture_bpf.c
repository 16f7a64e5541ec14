#include "cli/capture_bpf.h"

#include "base/error.h"
#include "bpf/programs.h"
#include "cli/capture_watch.h"
#include "cli/losses.h"
#include "cli/message.h"

/* A bit for each side of @table that has the argument @name, or with a NULL @name any probe. */
static unsigned list_sides(const GPtrArray *probes, unsigned table, const char *name)
{
	unsigned sides = 0;
	for (guint i = 0; i < probes->len; i++) {
		const struct watched_probe *probe = probes->pdata[i];
		if (probe->table == table && (!name || watched_probe_find(probe, name)))
			sides |= 1U << probe->side;
	}
	return sides;
}

static bool place_at_probe(const struct capture *capture, const GPtrArray *probes,
			   struct watched_probe *probe, GError **error)
{
	const GPtrArray *names = user_filter_arguments(capture->filter);
	const char *only_at[SIDES] = { NULL };
	if (probe->shows_steps && call_step_is_silent(watched_site(probe, 0)->step))
		return true;
	for (guint i = 0; i < names->len; i++)
		for (int side = 0; side < SIDES; side++)
			if (list_sides(probes, probe->table, names->pdata[i]) == 1U << side)
				only_at[side] = names->pdata[i];
	if (only_at[SIDE_BEGIN] && only_at[SIDE_END]) {
		error_set(error, ERROR_UNSUPPORTED,
			  "the filter reads '%s' at the entry and '%s' at the return",
			  only_at[SIDE_BEGIN], only_at[SIDE_END]);
		return error_hint(error,
				  "It runs once for each call, and sees only one of the two.");
	}
	bool is_pair = list_sides(probes, probe->table, NULL) >> SIDE_END;
	if (only_at[SIDE_END] && probe->side == SIDE_END)
		probe->filter_role = capture->aggregates ? FILTER_DECIDES_ANYWHERE : FILTER_DECIDES;
	else if (!only_at[SIDE_END] && probe->side == SIDE_BEGIN)
		probe->filter_role =
			is_pair && !capture->aggregates ? FILTER_DECIDES_CALL : FILTER_DECIDES;
	else if (!only_at[SIDE_END] && !capture->aggregates)
		probe->filter_role = FILTER_FOLLOWS;
	return true;
}

static bool check_argument(const struct capture *capture, const GPtrArray *probes, guint slot,
			   GError **error)
{
	const char *name = user_filter_arguments(capture->filter)->pdata[slot];
	const struct watched_site *site = NULL;
	for (guint i = 0; !site && i < probes->len; i++)
		site = watched_probe_find(probes->pdata[i], name);
	if (!site) {
		error_set(error, ERROR_NOT_FOUND, "the filter '%s' reads '%s', which no probe has",
			  capture->filter_path, name);
		return watched_probes_hint(probes, error);
	}
	if (!user_filter_wants_string(capture->filter, slot) ||
	    watched_site_is_string(site, (guint)watched_site_find(site, name)))
		return true;
	error_set(error, ERROR_USAGE,
		  "the filter '%s' reads '%s' as a string, and the probe does not",
		  capture->filter_path, name);
	return error_hint(error, "Add :string to the probe's argument.");
}

bool capture_place_filter(const struct capture *capture, GPtrArray *probes, GError **error)
{
	for (guint i = 0; i < user_filter_arguments(capture->filter)->len; i++)
		if (!check_argument(capture, probes, i, error))
			return false;
	for (guint i = 0; i < probes->len; i++)
		if (!place_at_probe(capture, probes, probes->pdata[i], error))
			return false;
	return true;
}

/* kp trace may put a probe on a function's first instruction as well as where its arguments are. */
static bool is_second_entry(const probe_plan *plan, const struct plan_site *site)
{
	for (guint i = 0; site->role == ROLE_PAIRED_ENTRY && i < plan->sites->len; i++) {
		const struct plan_site *other = plan->sites->pdata[i];
		if (other->role == ROLE_PAIRED_ENTRY && !other->step && !other->is_at_call &&
		    other->function_address == site->function_address &&
		    other->address > site->address)
			return true;
	}
	return false;
}

static void watch_plan(const struct capture *capture, const struct capture_request *request)
{
	GPtrArray *probes = capture->filtered;
	guint first = probes->len;
	for (guint i = 0; i < request->events->len; i++) {
		g_autoptr(GPtrArray) sites = capture_list_sites(request, request->events->pdata[i]);
		const struct plan_site *site = sites->pdata[0];
		if (is_second_entry(request->plan, site))
			continue;
		struct watched_probe *probe = watched_probe_new(request->events->pdata[i]);
		probe->table = first;
		probe->shows_steps = capture->traces;
		probe->side = capture_side_of(request->plan, site);
		for (guint j = 0; j < sites->len; j++) {
			site = sites->pdata[j];
			capture_watch_site(probe, request->opened, site, site->def);
		}
		g_ptr_array_add(probes, probe);
	}
}

void capture_prepare_steps(struct capture *capture)
{
	capture->filtered = watched_probes_new();
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		if (request->is_probe && probe_plan_has_steps(request->plan))
			watch_plan(capture, request);
	}
	if (!capture->filtered->len)
		g_clear_pointer(&capture->filtered, g_ptr_array_unref);
}

/* Adds the names of the events that are no probes to @passed. */
static bool watch_events(struct capture *capture, const struct capture_request *request,
			 GPtrArray *passed, GError **error)
{
	for (guint i = 0; i < request->events->len; i++) {
		struct event *event = request->events->pdata[i];
		g_autoptr(GError) failure = NULL;
		struct watched_probe *probe = capture_watch_event(capture, event, &failure);
		if (probe) {
			probe->table = capture->filtered->len;
			g_ptr_array_add(capture->filtered, probe);
		} else if (error_is(failure, ERROR_UNSUPPORTED)) {
			g_ptr_array_add(passed, event->name);
		} else {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
	}
	return true;
}

bool capture_prepare_filter(struct capture *capture, GError **error)
{
	g_autoptr(GPtrArray) passed = g_ptr_array_new();
	capture->filtered = watched_probes_new();
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		if (request->is_probe)
			watch_plan(capture, request);
		else if (!watch_events(capture, request, passed, error))
			return false;
	}
	if (!capture->filtered->len) {
		error_set(error, ERROR_USAGE, "--bpf-filter needs a probe or a marker to filter");
		return error_hint(error, "On a shared tracepoint it would hide hits from other "
					 "tools; use --filter there.");
	}
	for (guint i = 0; i < passed->len; i++)
		message_warning("%s is no probe, so the BPF filter does not apply to it.",
				(const char *)passed->pdata[i]);
	return capture_place_filter(capture, capture->filtered, error);
}

bool capture_attach_filter(struct capture *capture, struct session *session, GError **error)
{
	if (!capture->filtered)
		return true;
	capture->filtering = programs_new(session, capture->filtered, NULL, capture->filter, error);
	return capture->filtering;
}

void capture_detach_filter(struct capture *capture)
{
	g_autoptr(programs) loaded = g_steal_pointer(&capture->filtering);
	g_autoptr(tallies) counted = loaded ? programs_take(loaded, NULL) : NULL;
	if (!counted)
		return;
	g_autoptr(GPtrArray) losses =
		losses_describe_bpf(counted->mishaps, programs_skipped_hits(loaded));
	losses_report_sentences(losses);
}
