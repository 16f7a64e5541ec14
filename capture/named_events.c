#include "capture/named_events.h"

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "bpf/bind.h"
#include "capture/kernel_filter.h"
#include "capture/request.h"
#include "capture/tables.h"
#include "capture/tracefs/inputs.h"
#include "elf/running_kernel.h"
#include "events/parse.h"
#include "events/probed_files.h"
#include "events/tracepoints.h"
#include "probe/plan/existing.h"
#include "tracefs/identity.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

struct finder {
	struct capture *capture;
	struct capture_request *request;
};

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

/* A part of @named, which has the same file and filter. The capture owns it. */
static struct capture_request *add_implied(struct capture *capture,
					   const struct capture_request *named, const char *text)
{
	struct capture_request *part = capture_request_new(g_intern_string(text), true);
	part->kind = named->kind;
	part->image = named->image;
	part->filter = g_strdup(named->filter);
	g_ptr_array_add(capture->implied_requests, part);
	return part;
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
	if (!is_marker)
		return tracepoints_refuse(fs, group, name, error);
	g_autofree char *text = g_strconcat("%", group, ":", name, NULL);
	struct capture_request *marker = add_implied(finder->capture, finder->request, text);
	return capture_plan_probe(finder->capture, marker, error) &&
	       capture_add_probe(finder->capture, marker, finder->request, error);
}

static bool is_same_event(const struct event *left, const struct event *right)
{
	return !g_strcmp0(left->tracepoint.group, right->tracepoint.group) &&
	       !g_strcmp0(left->tracepoint.name, right->tracepoint.name);
}

/* Whether @name is among the events in the text of an -e. */
static bool is_named(const struct capture *capture, const struct event *tail)
{
	g_autofree char *name =
		g_strconcat(tail->tracepoint.group, ":", tail->tracepoint.name, NULL);
	for (guint i = 0; i < capture->events->len; i++) {
		const struct event *other = capture->events->pdata[i];
		if (!other->is_implied && is_same_event(other, tail))
			return true;
	}
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		g_auto(GStrv) words =
			g_strsplit_set(request->is_probe ? "" : request->text, ",{}/", -1);
		for (char **word = words; *word; word++)
			if (glob_match(g_strstrip(*word), name))
				return true;
	}
	return false;
}

/* The definitions of @event, with what kp has noted of their signs. */
static GPtrArray *list_definitions(const struct capture *capture, const struct event *event,
				   GError **error)
{
	GPtrArray *defs = tracefs_list_probes(capture->fs, error);
	g_autoptr(file_identities) notes = file_identities_read(capture->fs);
	for (guint i = defs ? defs->len : 0; i--;) {
		probe_def *def = defs->pdata[i];
		if (g_str_equal(def->group, event->tracepoint.kernel_group) &&
		    g_str_equal(def->event, event->tracepoint.kernel_name))
			file_identities_recall_signs(notes, def);
		else
			g_ptr_array_remove_index(defs, i);
	}
	return defs;
}

/*
 * Whether the kernel's own event could mislead: it shows a failed read as a number, a bitfield
 * without its sign, and drops a hit whose strings are too long together.
 */
static bool may_mislead(const probe_plan *plan, bool uses_values)
{
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		unsigned strings = 0;
		for (guint k = 0; k < site->fields->len; k++) {
			const struct plan_field *read = plan_site_field(site, k);
			bool is_text = read->field.type.kind == VALUE_TEXT;
			bool has_lost_sign = read->fetch_type.kind == FETCH_TYPE_BITFIELD &&
					     read->field.type.is_signed;
			strings += is_text ? field_elements(&read->field) : 0;
			if (uses_values && (has_lost_sign || read->field.count ||
					    (is_text && read->value->op != EXPR_INPUT) ||
					    expr_has(read->value, EXPR_LOAD)))
				return true;
		}
		if (strings > 1)
			return true;
	}
	return false;
}

/* A copy lands in whatever the path or the symbol leads to now. */
static bool check_can_copy(struct capture *capture, struct event *event, const GPtrArray *defs,
			   GError **error)
{
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		const struct probe_place *place = &def->place;
		bool is_at_hand =
			place->path ? g_file_test(place->path, G_FILE_TEST_EXISTS)
				    : place->symbol && (!place->module ||
							running_kernel_has_module(place->module));
		if (!is_at_hand) {
			error_set(error, ERROR_REFUSED, "cannot copy '%s': %s", event->name,
				  place->path || place->symbol
					  ? "its file is gone, or its module is not loaded"
					  : "the kernel hides its address");
			return error_hint(error, "Give the place itself with --probe.");
		}
		if (!i && !tracefs_check_writable(capture->fs, def->kind, error))
			return false;
	}
	g_autoptr(GPtrArray) original = g_ptr_array_new();
	g_ptr_array_add(original, event);
	g_autoptr(probed_files) unchanged = probed_files_open(original, true, error);
	return unchanged;
}

/* A tail call has no result to test. Its event keeps all hits, so that no call vanishes. */
static bool lacks_filtered_field(const struct capture *capture,
				 const struct capture_request *request, const struct event *event)
{
	g_autofree char *returns =
		event_is_probe(event) ? return_event_of_tail(event->tracepoint.name) : NULL;
	g_autoptr(GPtrArray) tests = predicate_list_tests(returns ? request->parsed : NULL);
	for (guint i = 0; i < tests->len; i++) {
		const char *name = ((const predicate *)tests->pdata[i])->name;
		if (!g_str_has_prefix(name, "common_") && !kernel_filter_name_of_common(name)) {
			capture->warn(
				"%s has no '%s' to test, so it keeps every call that leaves by a tail call.",
				event->name, name);
			return true;
		}
	}
	return false;
}

/*
 * What a program answers holds for all who use an event, so BPF runs on a copy of the probe. Sets
 * *@is_copied to false if that is not needed, or not possible and not essential.
 */
static bool copy_probe(struct capture *capture, const struct capture_request *request,
		       struct event *event, bool is_filtered, bool *is_copied, GError **error)
{
	bool is_essential = capture->purpose == CAPTURE_TALLIES || capture->user_filter;
	bool may_change = !event->levels_chosen && (request->parsed || !request->filter);
	g_autoptr(GError) problem = NULL;
	bool shows_values = capture->purpose == CAPTURE_SAMPLES;
	g_autoptr(GPtrArray) defs = list_definitions(capture, event, &problem);
	const struct backend *chosen = capture->purpose == CAPTURE_TALLIES && capture->no_bpf
					       ? &tracefs_backend
					       : &bpf_backend;
	g_autoptr(probe_plan) plan =
		defs && defs->len ? probe_plan_of_definitions(defs, chosen, &problem) : NULL;
	bool is_wanted = plan && (is_essential ||
				  (may_change && may_mislead(plan, is_filtered || shows_values)));
	if (is_wanted && !is_essential && !capture_has_bpf(capture)) {
		chosen = &tracefs_backend;
		probe_plan_free(plan);
		plan = shows_values ? probe_plan_of_definitions(defs, chosen, NULL) : NULL;
		is_wanted = plan != NULL;
	}
	*is_copied = is_wanted && check_can_copy(capture, event, defs, &problem);
	if (!*is_copied && is_essential && problem) {
		g_propagate_error(error, g_steal_pointer(&problem));
		return false;
	}
	if (*is_copied) {
		struct capture_request *copy = add_implied(capture, request, event->name);
		copy->backend = chosen;
		copy->plan = g_steal_pointer(&plan);
		capture_add_existing(capture, copy, request, event, is_filtered);
	}
	return true;
}

static bool add_tracepoint(struct capture *capture, const struct capture_request *request,
			   struct event *event, GError **error)
{
	if (!event_is_tracepoint(event)) {
		error_set(error, ERROR_UNSUPPORTED,
			  "'%s' is no probe or tracepoint, so it has no values to add up",
			  event->name);
		return error_hint(error, "Count it without --by, --hist, --sum and --latency.");
	}
	if (capture->user_filter) {
		error_set(error, ERROR_USAGE,
			  "--bpf-filter is for probes, and '%s' is a tracepoint", event->name);
		return error_hint(error, "Use --filter there.");
	}
	struct capture_request *part = add_implied(capture, request, event->name);
	part->backend = capture->no_bpf ? &tracefs_backend : &bpf_backend;
	part->plan = probe_plan_of_tracepoint(event, error);
	if (part->plan)
		capture_add_existing(capture, part, request, event, true);
	return part->plan;
}

static bool adopt_event(struct capture *capture, const struct capture_request *request,
			struct event *event, GError **error)
{
	bool is_filtered = request->filter && !lacks_filtered_field(capture, request, event);
	bool is_copied = false;
	if (event_is_probe(event) &&
	    !copy_probe(capture, request, event, is_filtered, &is_copied, error))
		return false;
	if (is_copied)
		return true;
	if (capture->purpose == CAPTURE_TALLIES)
		return add_tracepoint(capture, request, event, error);
	if (capture->user_filter)
		g_ptr_array_add(capture->unfiltered_events, event->name);
	return !is_filtered ||
	       kernel_filter_apply(event, request->filter, request->parsed, NULL, error);
}

bool capture_add_named_events(struct capture *capture, struct capture_request *request,
			      GError **error)
{
	/* The kernel's own filters have a few more forms, so it gets the text that kp cannot read.
	 */
	bool is_for_kernel = capture->purpose != CAPTURE_TALLIES && !capture->user_filter;
	if (!capture_request_parse_filter(request, is_for_kernel ? NULL : error) && !is_for_kernel)
		return false;
	GPtrArray *events = capture->events;
	guint first = events->len;
	if (!events_parse(request->text, find_tracepoints, &(struct finder){ capture, request },
			  events, error))
		return false;
	/* A tail call's event that is also named is taken once, as it is named. */
	for (guint i = events->len; i-- > first;) {
		const struct event *event = events->pdata[i];
		if (event->is_implied && !event->leader && is_named(capture, event))
			g_ptr_array_remove_index(events, i);
	}
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];
		if (!event->is_temporary && !adopt_event(capture, request, event, error))
			return false;
	}
	return true;
}
