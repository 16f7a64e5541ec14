#include "report/pairs.h"

#include "base/error.h"
#include "base/text.h"
#include "tracefs/tail_event.h"

#define ENTRY_SUFFIX "__entry"

static void free_pair(void *data)
{
	struct pair *pair = data;
	call_table_free(pair->open);
	g_free(pair->name);
	g_free(pair);
}

pairs *pairs_new(void (*abandon)(void *data))
{
	pairs *set = g_new(pairs, 1);
	*set = (pairs){ g_ptr_array_new_with_free_func(free_pair), abandon };
	return set;
}

void pairs_free(pairs *set)
{
	if (!set)
		return;
	pairs_abandon(set);
	g_ptr_array_unref(set->list);
	g_free(set);
}

/* The event of the tail calls of the return event @end, which may be that itself; or NULL. */
static const struct recorded_event *find_tail(const GPtrArray *events,
					      const struct recorded_event *end)
{
	g_autofree char *returns = return_event_of_tail(end->name);
	g_autofree char *tail = tail_event_of_return(end->name);
	for (guint i = 0; tail && i < events->len; i++)
		if (g_str_equal(((const struct recorded_event *)events->pdata[i])->name, tail))
			return events->pdata[i];
	return returns ? end : NULL;
}

/* Whether each hit of @event ends a call, and has that call's arguments. */
static bool ends_whole_calls(const struct recorded_event *event)
{
	const schema *typed = event->tracepoint ? event->tracepoint->schema : NULL;
	return typed && typed->kind != SCHEMA_POINT && !typed->keeps_perf_text;
}

/* "probe:f" for probe:f__return and probe:f__tail, and "probe:f_1" for probe:f__return_1. */
static char *name_of_call(const struct recorded_event *end)
{
	g_autofree char *returns = return_event_of_tail(end->name);
	GString *name = g_string_new(returns ? returns : end->name);
	const char *suffix = g_strrstr(name->str, RETURN_SUFFIX);
	if (suffix)
		g_string_erase(name, suffix - name->str, strlen(RETURN_SUFFIX));
	return g_string_free(name, FALSE);
}

static void add_pair(pairs *set, const GPtrArray *events, const struct recorded_event *begin,
		     const struct recorded_event *end)
{
	struct pair *pair = g_new(struct pair, 1);
	bool is_call = !begin || (g_str_has_prefix(end->name, begin->name) &&
				  g_str_equal(end->name + strlen(begin->name), RETURN_SUFFIX));
	*pair = (struct pair){
		.name = is_call ? name_of_call(end)
				: g_strconcat(begin->name, " -> ", end->name, NULL),
		.begin = begin,
		.end = end,
		.is_call = is_call,
		.tail = find_tail(events, end),
		.open = call_table_new(),
	};
	g_ptr_array_add(set->list, pair);
}

/* The names that the end of the event @name may have, the likeliest first. */
static GPtrArray *names_of_ends(const char *name)
{
	static const char *const words[][2] = {
		{ "begin", "end" },    { "start", "end" },    { "start", "done" },
		{ "start", "stop" },   { "entry", "exit" },   { "enter", "exit" },
		{ "entry", "return" }, { "start", "finish" },
	};
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(names, g_strconcat(name, RETURN_SUFFIX, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		for (const char *at = strchrnul(name, ':'); (at = strstr(at, words[i][0])); at++) {
			const char *rest = at + strlen(words[i][0]);
			if (!g_ascii_isalnum(at[-1]) && !g_ascii_isalnum(*rest))
				g_ptr_array_add(names, g_strdup_printf("%.*s%s%s", (int)(at - name),
								       name, words[i][1], rest));
		}
	}
	/* A function may have only tail calls. */
	for (guint i = 0, count = names->len; i < count; i++)
		if (g_str_has_suffix(names->pdata[i], RETURN_SUFFIX))
			g_ptr_array_add(names, tail_event_of_return(names->pdata[i]));
	return names;
}

static const struct recorded_event *guess_end(const GPtrArray *events,
					      const struct recorded_event *begin)
{
	g_autoptr(GPtrArray) names = names_of_ends(begin->name);
	for (guint name = 0; name < names->len; name++) {
		for (guint i = 0; i < events->len; i++) {
			const struct recorded_event *event = events->pdata[i];
			/*
			 * Probes on start_job() and stop_job() are not a pair. In a program, kp's
			 * own F__return is no return probe either.
			 */
			bool are_entries = name && !g_str_has_suffix(event->name, TAIL_SUFFIX) &&
					   !g_str_has_suffix(begin->name, ENTRY_SUFFIX) &&
					   event->tracepoint && begin->tracepoint &&
					   g_str_has_prefix(begin->tracepoint->group, "probe") &&
					   !event->tracepoint->is_return;
			if (!are_entries && g_str_equal(event->name, names->pdata[name]))
				return event;
		}
	}
	return NULL;
}

static bool has_end(const pairs *set, const struct recorded_event *event)
{
	for (guint i = 0; i < set->list->len; i++) {
		const struct pair *pair = set->list->pdata[i];
		if (pair->end == event || pair->tail == event)
			return true;
	}
	return false;
}

/* Adds each event of @kind that times its own calls, and ends no pair yet. */
static void add_lone_ends(pairs *set, const GPtrArray *events, enum schema_kind kind)
{
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (ends_whole_calls(event) && event->tracepoint->schema->kind == kind &&
		    !has_end(set, event))
			add_pair(set, events, NULL, event);
	}
}

void pairs_guess(pairs *set, const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *end = guess_end(events, events->pdata[i]);
		if (end)
			add_pair(set, events, events->pdata[i], end);
	}
	add_lone_ends(set, events, SCHEMA_RETURN);
	add_lone_ends(set, events, SCHEMA_TAIL_CALL);
}

static const struct recorded_event *find_event(const GPtrArray *events, const char *name,
					       GError **error)
{
	const struct recorded_event *found = NULL;
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		const char *colon = strchr(event->name, ':');
		if (g_str_equal(event->name, name))
			return event;
		if (!recorded_event_is_dummy(event))
			g_ptr_array_add(all, event->name);
		if (!colon || !g_str_equal(colon + 1, name))
			continue;
		if (found) {
			error_set(error, ERROR_USAGE, "'%s' could be %s or %s", name, found->name,
				  event->name);
			return NULL;
		}
		found = event;
	}
	if (!found) {
		g_autofree char *list = text_list(all, 12);
		error_set(error, ERROR_NOT_FOUND, "the recording has no event '%s'", name);
		error_hint(error, "It has: %s", list);
	}
	return found;
}

/* The event that times its own calls, and that @name means if no event begins them; or NULL. */
static const struct recorded_event *find_lone_end(const GPtrArray *events, const char *name)
{
	const char *const suffixes[] = { "", RETURN_SUFFIX, TAIL_SUFFIX };
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *whole = g_strconcat(name, suffixes[i], NULL);
		const struct recorded_event *event = find_event(events, whole, NULL);
		if (event)
			return ends_whole_calls(event) ? event : NULL;
	}
	return NULL;
}

bool pairs_add(pairs *set, const GPtrArray *events, const char *text, GError **error)
{
	g_auto(GStrv) names = g_strsplit(text, ",", 2);
	const char *first = *names ? g_strstrip(names[0]) : "";
	const struct recorded_event *lone =
		*names && !names[1] ? find_lone_end(events, first) : NULL;
	if (lone) {
		add_pair(set, events, NULL, lone);
		return true;
	}
	g_autofree char *entry = g_strconcat(first, ENTRY_SUFFIX, NULL);
	if (!find_event(events, first, NULL) && find_event(events, entry, NULL))
		first = entry;
	const struct recorded_event *begin = find_event(events, first, error);
	if (!begin)
		return false;
	const struct recorded_event *end = names[1]
						   ? find_event(events, g_strstrip(names[1]), error)
						   : guess_end(events, begin);
	if (end) {
		add_pair(set, events, begin, end);
	} else if (!names[1]) {
		error_set(error, ERROR_NOT_FOUND, "the recording has no %s" RETURN_SUFFIX,
			  begin->name);
		error_hint(error, "Probe FUNCTION%%return too, or name both events: BEGIN,END");
	}
	return end;
}

static const struct trace_field *find_key(const struct recorded_event *event, const char *name,
					  GError **error)
{
	const struct trace_field *field =
		event->tracepoint ? tracepoint_field(event->tracepoint, name) : NULL;
	if (field && !trace_field_is_text(field) && !field->is_array &&
	    !trace_field_is_hidden(field))
		return field;
	error_set(error, ERROR_NOT_FOUND, "%s has no number called '%s'", event->name, name);
	error_hint(error,
		   "If the two events call it differently, give both: BEGIN_FIELD,END_FIELD");
	return NULL;
}

bool pairs_match_by(pairs *set, const char *names, GError **error)
{
	const char *comma = strchrnul(names, ',');
	g_autofree char *of_begin = g_strndup(names, (size_t)(comma - names));
	const char *of_end = *comma ? comma + 1 : of_begin;
	for (guint i = 0; i < set->list->len; i++) {
		struct pair *pair = set->list->pdata[i];
		if (!pair->begin) {
			error_set(error, ERROR_USAGE,
				  "%s times its own calls, so it takes no --pair-by",
				  pair->end->name);
			return error_hint(error, "Name the two events: --latency BEGIN,END");
		}
		if (!(pair->begin_key = find_key(pair->begin, of_begin, error)) ||
		    !(pair->end_key = find_key(pair->end, of_end, error)))
			return false;
	}
	return true;
}

bool pairs_bind_selection(pairs *set, const struct selection *selection, GError **error)
{
	for (guint i = 0; selection->filter && i < set->list->len; i++) {
		struct pair *pair = set->list->pdata[i];
		if (!pair->begin)
			continue;
		const struct tracepoint *begin = pair->begin->tracepoint;
		const struct tracepoint *end = pair->end->tracepoint;
		pair->is_filtered_at_end = sample_filter_needs(selection->filter, end, begin);
		if (pair->is_filtered_at_end &&
		    sample_filter_needs(selection->filter, begin, end)) {
			error_set(error, ERROR_UNSUPPORTED,
				  "the filter tests fields of both %s and %s", pair->begin->name,
				  pair->end->name);
			return error_hint(error,
					  "Test those of one. A return that is recorded with "
					  "--probe has the call's arguments too.");
		}
	}
	return true;
}

/* Ends @open, which is out of its table, with no span. @count is of those that are selected. */
static void drop(const pairs *set, const struct call *open, uint64_t *count)
{
	*count += open->is_counted;
	if (open->data && set->abandon)
		set->abandon(open->data);
}

/* The same for @inner and the calls around it, the oldest first. */
static void drop_all(const pairs *set, struct pair *pair, struct call *inner)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new();
	for (; inner; inner = inner->outer)
		g_ptr_array_add(calls, inner);
	for (guint i = calls->len; i--;)
		drop(set, calls->pdata[i], &pair->unended);
}

void pairs_abandon(pairs *set)
{
	for (guint i = 0; i < set->list->len; i++) {
		struct pair *pair = set->list->pdata[i];
		g_autoptr(GPtrArray) calls = call_table_drain(pair->open);
		for (guint k = 0; k < calls->len; k++)
			drop_all(set, pair, calls->pdata[k]);
	}
}

/* 0 if the hit has no such field. */
static uint64_t read_role(const struct hit *hit, enum field_role role)
{
	const struct tracepoint *format = hit->event->tracepoint;
	const struct trace_field *field = format ? format->by_role[role] : NULL;
	return field ? trace_field_read(field, hit->sample.raw, 0).number : 0;
}

uint64_t hit_goroutine(const struct hit *hit)
{
	return read_role(hit, FIELD_ROLE_OWNER);
}

static bool has_goroutines(const struct recorded_event *event)
{
	return event->tracepoint && event->tracepoint->by_role[FIELD_ROLE_OWNER];
}

/* What @hit shares with its partner. False if that is the value of a @field that was not read. */
static bool make_key(const struct pair *pair, const struct trace_field *field,
		     const struct hit *hit, struct call_key *key)
{
	if (field) {
		struct bytes raw = hit->sample.raw;
		struct datum value = trace_field_read(trace_field_choose(field, raw), raw, 0);
		*key = (struct call_key){ .function = value.number };
		return datum_is_read(&value) && value.type->kind != VALUE_TEXT;
	}
	uint64_t goroutine = hit_goroutine(hit);
	if (goroutine && has_goroutines(pair->begin) && has_goroutines(pair->end))
		*key = (struct call_key){
			.thread = (uint32_t)hit->sample.pid,
			.goroutine = goroutine,
			.frame = pair->is_call ? read_role(hit, FIELD_ROLE_FRAME) : 0,
		};
	else /* A thread's number may be used again, and every CPU has an idle thread 0. */
		*key = (struct call_key){
			.thread = (uint32_t)hit->sample.tid,
			.function = hit->sample.tid ? GPOINTER_TO_SIZE(hit->thread)
						    : (uint32_t)hit->sample.cpu,
		};
	return true;
}

bool pair_wants(const struct pair *pair, const struct hit *hit)
{
	return hit->kind == HIT_SAMPLE || (pair->is_filtered_at_end && hit->fails_only_filter);
}

/* Cuts off the older half of the calls around @inner, and returns those. */
static struct call *cut_older_half(struct call *inner)
{
	for (; inner->depth > PAIRS_OPEN_MOST / 2 + 1; inner = inner->outer)
		inner->depth -= PAIRS_OPEN_MOST / 2;
	inner->depth = 1;
	return g_steal_pointer(&inner->outer);
}

void pair_begin(pairs *set, struct pair *pair, const struct hit *hit, void *data)
{
	struct call_key key;
	if (!make_key(pair, pair->begin_key, hit, &key)) {
		drop(set, &(struct call){ .data = data, .is_counted = pair_wants(pair, hit) },
		     &pair->unended);
		return;
	}
	/* Calls nest, but a value or a frame that comes again has been given to new work. */
	struct call *over =
		pair->begin_key || key.frame ? call_table_take_all(pair->open, &key) : NULL;
	struct call *open = call_table_push(pair->open, &key);
	open->time = hit->sample.time;
	open->is_counted = pair_wants(pair, hit);
	open->data = data;
	if (open->depth > PAIRS_OPEN_MOST)
		over = cut_older_half(open);
	if (over)
		drop_all(set, pair, over);
	call_free(over);
}

/* Takes out the latest open beginning for the end @hit. NULL if there is none. */
static struct call *take_open(const struct pair *pair, const struct hit *hit)
{
	struct call_key key;
	if (!make_key(pair, pair->end_key, hit, &key))
		return NULL;
	struct call *open = call_table_leave(pair->open, &key);
	if (!open && key.frame) {
		/* A beginning that lies past the function's first instruction has no frame. */
		key.frame = 0;
		open = call_table_leave(pair->open, &key);
	}
	if (!open || open->time <= hit->sample.time)
		return open;
	/* The end came out of order, so this is not its beginning. */
	struct call *again = call_table_push(pair->open, &key);
	open->outer = again->outer;
	*again = *open;
	g_free(open);
	return NULL;
}

/* Of the beginnings since a call's @start, all but the first were left by longjmp or the like. */
static struct call *skip_left_calls(const pairs *set, struct pair *pair, struct call *open,
				    uint64_t start)
{
	while (open->depth > 1 && call_table_find(pair->open, &open->key)->time >= start) {
		struct call *left = open;
		open = call_table_leave(pair->open, &left->key);
		drop(set, left, &pair->unended);
		call_free(left);
	}
	return open;
}

/* Gives @span the time that a typed return took by its own account. False if it has none. */
static bool read_own_time(const struct pair *pair, const struct hit *hit, struct paired_span *span)
{
	const struct tracepoint *format = hit->event->tracepoint;
	const struct trace_field *field = format ? format->by_role[FIELD_ROLE_DURATION] : NULL;
	if (!field || !pair->is_call || pair->end_key)
		return false;
	struct datum duration = trace_field_read(field, hit->sample.raw, 0);
	span->duration = duration.number;
	span->start = hit->sample.time - MIN(duration.number, hit->sample.time);
	return datum_is_read(&duration);
}

static bool passes_filter(const struct hit *hit)
{
	return hit->kind == HIT_SAMPLE ||
	       (!hit->fails_only_filter &&
		selection_has_values(replay_selection(hit->source), hit->event, &hit->sample,
				     hit->thread));
}

bool pair_end(pairs *set, struct pair *pair, const struct hit *hit, struct paired_span *span)
{
	*span = (struct paired_span){ .is_selected = hit->kind == HIT_SAMPLE };
	bool is_timed = read_own_time(pair, hit, span);
	if (!pair->begin && is_timed)
		return true;
	struct call *open = pair->begin ? take_open(pair, hit) : NULL;
	if (!open) {
		pair->unbegun += hit->kind == HIT_SAMPLE;
		return false;
	}
	if (is_timed)
		open = skip_left_calls(set, pair, open, span->start);
	const struct tracepoint *format = pair->end->tracepoint;
	pair->is_too_deep |= open->depth > PAIRS_RETURNS_MOST && format && format->is_return;
	if (!is_timed)
		*span = (struct paired_span){ open->time, hit->sample.time - open->time };
	span->is_selected = open->is_counted && (!pair->is_filtered_at_end || passes_filter(hit));
	span->data = open->data;
	call_free(open);
	return true;
}

void pair_leave(pairs *set, struct pair *pair, const struct hit *hit)
{
	struct call *left = pair->begin && !pair->end_key ? take_open(pair, hit) : NULL;
	if (left)
		drop(set, left, &pair->tail_calls);
	call_free(left);
	pair->tail_calls += !pair->begin && hit->kind == HIT_SAMPLE;
}
