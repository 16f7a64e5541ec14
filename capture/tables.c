#include "capture/tables.h"

#include "base/error.h"
#include "bpf/bind.h"
#include "capture/tracefs/counted.h"
#include "probe/plan/sites.h"
#include "probe/tables/calls.h"
#include "probe/tables/columns.h"
#include "tracefs/check.h"
#include "tracefs/tail_event.h"

static struct table_events *events_at(const struct capture *capture, guint index)
{
	return &g_array_index(capture->table_events, struct table_events, index);
}

static struct table_events *add_table(struct capture *capture, hit_tables *set, const char *name)
{
	struct table_events added = { .table = hit_tables_add(set, name),
				      .set = set,
				      .is_filtered = true };
	g_array_append_val(capture->table_events, added);
	return events_at(capture, capture->table_events->len - 1);
}

/* The two ends of a --latency have one table, which is the only one that is not finished. */
static struct table_events *find_timed_table(struct capture *capture)
{
	return capture->finished_tables < capture->table_events->len
		       ? events_at(capture, capture->finished_tables)
		       : add_table(capture, capture_tally_tables(capture), "");
}

static bool is_half_of_timing(const struct capture_request *named)
{
	return named->timing == TIMING_BEGIN || named->timing == TIMING_END;
}

/* It is never opened. For counts a dummy is, which tells for how long and where they were taken. */
static void make_virtual(const struct capture *capture, struct event *event)
{
	struct event_tracepoint *point = &event->tracepoint;
	g_clear_pointer(&point->kernel_group, g_free);
	g_clear_pointer(&point->kernel_name, g_free);
	g_clear_pointer(&point->format, g_free);
	g_clear_pointer(&event->site_filter, g_free);
	event->is_temporary = true;
	event->is_virtual = capture->purpose != CAPTURE_COUNTS;
	event->attr.type = event->is_virtual ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE;
	event->attr.config = event->is_virtual ? 0 : PERF_COUNT_SW_DUMMY;
}

static struct event *add_event(const struct capture *capture, const probe_def *def)
{
	g_autofree char *name = g_strconcat(def->group, ":", def->event, NULL);
	struct event *event = event_new(name, PERF_TYPE_TRACEPOINT, 0);
	event->tracepoint.group = g_strdup(def->group);
	event->tracepoint.name = g_strdup(def->event);
	event->may_lack_copies = def->may_lack_copies;
	make_virtual(capture, event);
	g_ptr_array_add(capture->events, event);
	return event;
}

/* As kp stat heads an answer: by each function or marker that the probe names. */
static char *name_answer(const struct capture_request *request, const struct plan_site *site)
{
	const probe_point *point = &request->spec->point;
	if (point->kind == POINT_MARKER)
		return g_strconcat(site->def->group, ":", site->def->event, NULL);
	g_autofree char *name =
		site->function && (request->timing == TIMING_FUNCTION || point->pattern)
			? g_strdup(site->function)
			: probe_point_format(point);
	return g_strconcat(name, site->is_shared ? SHARED_MARK : "", NULL);
}

/* The same for the sites of one table. A function's entry, returns and tail calls are together. */
static char *name_table(const struct capture *capture, const struct capture_request *request,
			const struct plan_site *site)
{
	const probe_spec *spec = request->spec;
	if (capture->purpose == CAPTURE_TALLIES)
		return name_answer(request, site);
	if (spec->point.position != POSITION_RETURN)
		return g_strconcat(site->def->group, ":", site->def->event, NULL);
	g_autofree char *name = spec->point.pattern && !spec->event && site->function
					? event_name_of_function(site->function)
					: probe_point_format(&spec->point);
	return g_strconcat(name, site->is_shared ? SHARED_MARK : "", NULL);
}

static enum hit_role role_of(const struct plan_site *site, const struct capture_request *named,
			     GHashTable *entered)
{
	if (call_step_is_silent(site->step))
		return HIT_STEP;
	if (is_half_of_timing(named))
		return named->timing == TIMING_BEGIN ? HIT_BEGIN : HIT_END;
	if (site->role == ROLE_PAIRED_ENTRY)
		return HIT_BEGIN;
	return entered && plan_site_ends_call(site) ? HIT_END : HIT_POINT;
}

/* The names of the tables that have an entry for their returns. */
static GHashTable *list_entered(const struct capture *capture,
				const struct capture_request *request)
{
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < request->plan->sites->len; i++) {
		const struct plan_site *site = request->plan->sites->pdata[i];
		if (site->role == ROLE_PAIRED_ENTRY)
			g_hash_table_add(names, name_table(capture, request, site));
	}
	return names;
}

static struct table_events *find_table(struct capture *capture, hit_tables *set, const char *name,
				       GHashTable *indexes)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, name));
	if (number)
		return events_at(capture, number - 1);
	struct table_events *added = add_table(capture, set, name);
	g_hash_table_insert(indexes, added->table->name,
			    GUINT_TO_POINTER(capture->table_events->len));
	return added;
}

static hit_tables *tables_for(const struct capture *capture, const struct capture_request *request)
{
	return request->backend == &bpf_backend ? capture->bpf_tables : capture->tracefs_tables;
}

static void add_sites(struct capture *capture, const struct capture_request *request,
		      const struct capture_request *named)
{
	hit_tables *set = tables_for(capture, request);
	g_autoptr(GHashTable) entered = list_entered(capture, request);
	g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
	bool has_own_event = false;
	for (guint i = 0; i < request->plan->sites->len; i++) {
		const struct plan_site *site = request->plan->sites->pdata[i];
		if (is_half_of_timing(named) && site->role == ROLE_PAIRED_ENTRY)
			continue;
		g_autofree char *name = name_table(capture, request, site);
		struct table_events *shown = is_half_of_timing(named)
						     ? find_timed_table(capture)
						     : find_table(capture, set, name, indexes);
		enum hit_role role =
			role_of(site, named, g_hash_table_contains(entered, name) ? entered : NULL);
		hit_tables_add_site(set, (struct hit_site){ .table = shown->table,
							    .role = role,
							    .planned = site,
							    .opened = request->opened,
							    .spec = request->spec });
		shown->keeps_perf_text = !named->is_probe;
		if (capture->graph_root)
			shown->table->graph_part =
				request == capture->graph_root ? GRAPH_ROOT : GRAPH_BELOW;
		struct event **event =
			site->role == ROLE_TAIL_CALL ? &shown->tail_event : &shown->event;
		if (role == HIT_STEP || site->role == ROLE_PAIRED_ENTRY ||
		    (*event && (has_own_event || !is_half_of_timing(named))))
			continue;
		struct event *added = add_event(capture, site->def);
		*event = *event ? *event : added;
		has_own_event = true;
	}
}

bool capture_add_probe(struct capture *capture, struct capture_request *request,
		       const struct capture_request *named, GError **error)
{
	for (guint i = 0; i < request->plan->sites->len; i++) {
		probe_def *def = ((struct plan_site *)request->plan->sites->pdata[i])->def;
		/* By default the kernel follows about ten calls at once, and misses the rest. */
		if (def->kind == PROBE_KERNEL && def->is_return && !def->max_active)
			def->max_active = PROBE_MOST_ACTIVE;
	}
	if (capture->purpose == CAPTURE_COUNTS && request->backend != &bpf_backend)
		return counted_probe_add(capture, request, error);
	if (!event_namer_apply(capture->namer, request->plan, true, error))
		return false;
	add_sites(capture, request, named);
	return true;
}

void capture_add_existing(struct capture *capture, const struct capture_request *request,
			  const struct capture_request *named, struct event *event,
			  bool is_filtered)
{
	hit_tables *set = tables_for(capture, request);
	struct table_events *shown = is_half_of_timing(named)
					     ? find_timed_table(capture)
					     : add_table(capture, set, event->name);
	shown->keeps_perf_text = true;
	shown->is_filtered = is_filtered || is_half_of_timing(named);
	for (guint i = 0; i < request->plan->sites->len; i++) {
		const struct plan_site *site = request->plan->sites->pdata[i];
		struct event **own =
			site->role == ROLE_TAIL_CALL ? &shown->tail_event : &shown->event;
		*own = *own ? *own : event;
		if (site->def)
			site->def->may_lack_copies = event->may_lack_copies;
		if (site->def && site->def->kind == PROBE_KERNEL && site->def->is_return)
			site->def->max_active = PROBE_MOST_ACTIVE;
		hit_tables_add_site(set,
				    (struct hit_site){ .table = shown->table,
						       .role = role_of(site, named, NULL),
						       .planned = site,
						       .tracepoint = site->def ? NULL : event });
	}
	if (event_is_probe(event))
		make_virtual(capture, event);
}

static char *name_half(const struct capture_request *request)
{
	if (!request->spec)
		return g_strdup(request->text);
	bool is_shared = false;
	for (guint i = 0; i < request->plan->sites->len; i++)
		is_shared |= ((const struct plan_site *)request->plan->sites->pdata[i])->is_shared;
	g_autofree char *name = probe_point_format(&request->spec->point);
	return g_strconcat(name, is_shared ? SHARED_MARK : "", NULL);
}

static const struct capture_request *find_before(const struct capture *capture,
						 const struct capture_request *named)
{
	guint index = 0;
	g_ptr_array_find(capture->requests, named, &index);
	return capture->requests->pdata[index - 1];
}

static void name_timed_table(const struct capture *capture, const struct capture_request *end)
{
	struct hit_table *table = events_at(capture, capture->finished_tables)->table;
	g_autofree char *first = name_half(find_before(capture, end));
	g_autofree char *second = name_half(end);
	g_free(table->name);
	table->name = g_strconcat(first, " -> ", second, NULL);
}

static bool check_filter_names(const struct capture *capture, const struct capture_request *named,
			       GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = capture->checked_tables; i < capture->table_events->len; i++)
		if (events_at(capture, i)->is_filtered)
			hit_table_list_names(events_at(capture, i)->table, names);
	g_autofree char *owner = name_half(named);
	return !named->parsed || !names->len ||
	       predicate_check_names(named->parsed, names, owner, error);
}

static bool finish_table(const struct capture *capture, const struct table_events *shown,
			 const predicate *parsed, GError **error)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	const GPtrArray *names[] = { [CAPTURE_COUNTS] = none,
				     [CAPTURE_SAMPLES] = NULL,
				     [CAPTURE_TALLIES] = capture->tally_names };
	struct column_choice choice = {
		.names = names[capture->purpose],
		.filter = shown->is_filtered ? parsed : NULL,
		.user_arguments =
			capture->user_filter ? user_filter_arguments(capture->user_filter) : NULL,
		.all_results = capture->all_results,
		.describes_beginning = capture->purpose == CAPTURE_TALLIES,
	};
	struct hit_table *table = shown->table;
	if (!hit_table_choose_columns(table, &choice, error))
		return false;
	if (capture->purpose == CAPTURE_TALLIES && table->is_paired &&
	    hit_table_lacks_goroutines(table)) {
		error_set(error, ERROR_UNSUPPORTED, "cannot pair the calls of a 32-bit Go program");
		return error_hint(
			error, "kp trace shows the duration of those whose stack stays in place.");
	}
	hit_table_identify_calls(shown->set, table, shown->set == capture->bpf_tables);
	const struct hit_site *first = table->sites->pdata[0];
	if (capture->purpose == CAPTURE_TALLIES && table->is_paired &&
	    first->owner == expr_constant(0) && !first->frame) {
		error_set(error, ERROR_UNSUPPORTED,
			  "without BPF, kp cannot tell the goroutines at %s apart", table->name);
		return error_hint(error, "Time a whole function, or build with Go 1.17 or later.");
	}
	return shown->set != capture->bpf_tables || hit_table_add_helpers(shown->set, table, error);
}

bool capture_finish_tables(struct capture *capture, const struct capture_request *named,
			   GError **error)
{
	if (named->timing == TIMING_END)
		name_timed_table(capture, named);
	if (!named->shares_filter && !check_filter_names(capture, named, error))
		return false;
	for (; capture->finished_tables < capture->table_events->len; capture->finished_tables++)
		if (!finish_table(capture, events_at(capture, capture->finished_tables),
				  named->parsed, error))
			return false;
	if (named->shares_filter)
		return true;
	g_autoptr(GArray) tested = g_array_new(FALSE, FALSE, sizeof(struct field));
	for (; capture->checked_tables < capture->table_events->len; capture->checked_tables++) {
		const struct hit_table *table = events_at(capture, capture->checked_tables)->table;
		if (table->filter)
			g_array_append_vals(tested, table->fields->data, table->fields->len);
	}
	return !named->parsed || predicate_check_types(named->parsed, tested, error);
}

static const struct plan_field *find_anywhere(const hit_tables *set, const char *name)
{
	const struct plan_field *found = NULL;
	for (guint i = 0; !found && i < set->sites->len; i++)
		found = hit_site_find_field(set->sites->pdata[i], name);
	return found;
}

static bool check_user_argument(const struct capture *capture, guint slot, GError **error)
{
	const char *name = user_filter_arguments(capture->user_filter)->pdata[slot];
	const struct plan_field *found = find_anywhere(capture->bpf_tables, name);
	if (!found) {
		error_set(error, ERROR_NOT_FOUND, "the filter '%s' reads '%s', which no probe has",
			  capture->user_filter_path, name);
		return hit_tables_hint_arguments(capture->bpf_tables, error);
	}
	if (!user_filter_wants_string(capture->user_filter, slot) ||
	    found->field.type.kind == VALUE_TEXT)
		return true;
	error_set(error, ERROR_USAGE,
		  "the filter '%s' reads '%s' as a string, and the probe does not",
		  capture->user_filter_path, name);
	return error_hint(error, "Add :string to the probe's argument.");
}

static bool check_user_filter(const struct capture *capture, GError **error)
{
	if (!capture->bpf_tables->tables->len) {
		error_set(error, ERROR_USAGE, "--bpf-filter needs a probe or a marker to filter");
		return error_hint(error, "On a shared tracepoint it would hide hits from other "
					 "tools; use --filter there.");
	}
	for (guint i = 0; i < capture->unfiltered_events->len; i++)
		capture->warn("%s is no probe, so the BPF filter does not apply to it.",
			      (const char *)capture->unfiltered_events->pdata[i]);
	for (guint i = 0; i < user_filter_arguments(capture->user_filter)->len; i++)
		if (!check_user_argument(capture, i, error))
			return false;
	return true;
}

static bool check_key(const hit_tables *set, const char *name, GError **error)
{
	if (find_anywhere(set, name) ||
	    (column_is_builtin(name) && !g_str_equal(name, NAME_DURATION)))
		return true;
	error_set(error, ERROR_USAGE, "--by: no probe has an argument '%s'", name);
	if (strchr(name, ':'))
		return error_hint(
			error,
			"Give only the name. A type goes in the probe, where the argument is read.");
	hit_tables_hint_arguments(set, error);
	return error_hint(error, "The other keys are comm, pid, tid, cpu, stack and ustack.");
}

static bool check_integer(const hit_tables *set, const char *option, const char *name,
			  GError **error)
{
	const struct plan_field *found = find_anywhere(set, name);
	if (!found) {
		error_set(error, ERROR_USAGE, "%s: no probe has an argument '%s'", option, name);
		return hit_tables_hint_arguments(set, error);
	}
	for (guint i = 0; i < set->sites->len; i++) {
		const struct hit_site *site = set->sites->pdata[i];
		found = hit_site_find_field(site, name);
		enum value_kind kind = found ? found->field.type.kind : VALUE_INTEGER;
		if (kind != VALUE_FLOAT && kind != VALUE_TEXT)
			continue;
		error_set(error, ERROR_USAGE, "%s needs an integer, and '%s' is %s in %s", option,
			  name, kind == VALUE_TEXT ? "a string" : "a floating-point number",
			  site->table->name);
		return error_hint(error, "Count its values with --by.");
	}
	return true;
}

bool capture_check_wanted_names(const struct capture *capture, GError **error)
{
	const struct aggregation *wanted = &capture->aggregation;
	for (guint i = 0; capture->tally_names && i < capture->tally_names->len; i++) {
		const char *name = capture->tally_names->pdata[i];
		bool is_summand = wanted->sums && i + 1 == wanted->field_count;
		if (i < wanted->key_count
			    ? !check_key(capture_tally_tables(capture), name, error)
			    : !check_integer(capture_tally_tables(capture),
					     is_summand ? "--sum" : "--hist", name, error))
			return false;
	}
	return !capture->user_filter || check_user_filter(capture, error);
}
