#include "report/pairs.h"

#include "base/error.h"
#include "base/text.h"
#include "tracefs/tail_event.h"

#define ENTRY_SUFFIX "__entry"

static void free_pair(void *data)
{
	struct pair *pair = data;
	g_hash_table_unref(pair->open);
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

static void add_pair(pairs *set, const GPtrArray *events, const struct recorded_event *begin,
		     const struct recorded_event *end)
{
	struct pair *pair = g_new(struct pair, 1);
	bool is_call = g_str_has_prefix(end->name, begin->name) &&
		       g_str_equal(end->name + strlen(begin->name), RETURN_SUFFIX);
	*pair = (struct pair){
		.name = is_call ? g_strdup(begin->name)
				: g_strconcat(begin->name, " -> ", end->name, NULL),
		.begin = begin,
		.end = end,
		.tail = find_tail(events, end),
		.open = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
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

void pairs_guess(pairs *set, const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *end = guess_end(events, events->pdata[i]);
		if (end)
			add_pair(set, events, events->pdata[i], end);
	}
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

bool pairs_add(pairs *set, const GPtrArray *events, const char *text, GError **error)
{
	g_auto(GStrv) names = g_strsplit(text, ",", 2);
	const char *first = *names ? g_strstrip(names[0]) : "";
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
	if (field && !trace_field_is_text(field) && !field->is_array)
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
		if (!(pair->begin_key = find_key(pair->begin, of_begin, error)) ||
		    !(pair->end_key = find_key(pair->end, of_end, error)))
			return false;
	}
	return true;
}

static void abandon_first(pairs *set, struct pair *pair, GArray *starts, guint count)
{
	for (guint i = 0; i < count; i++) {
		void *data = g_array_index(starts, struct pair_start, i).data;
		pair->unended += data != NULL;
		if (data && set->abandon)
			set->abandon(data);
	}
	g_array_remove_range(starts, 0, count);
}

void pairs_abandon(pairs *set)
{
	for (guint i = 0; i < set->list->len; i++) {
		struct pair *pair = set->list->pdata[i];
		GHashTableIter iterator;
		g_hash_table_iter_init(&iterator, pair->open);
		for (void *starts; g_hash_table_iter_next(&iterator, NULL, &starts);)
			abandon_first(set, pair, starts, ((GArray *)starts)->len);
		g_hash_table_remove_all(pair->open);
	}
}

static void *key_of(const struct trace_field *field, const struct hit *hit)
{
	if (field)
		return GSIZE_TO_POINTER(trace_field_read(field, hit->sample.raw, 0).number);
	/* Every CPU has an idle thread, and all are number 0. */
	return hit->sample.tid ? (void *)hit->thread : GINT_TO_POINTER(hit->sample.cpu);
}

void pair_begin(pairs *set, struct pair *pair, const struct hit *hit, void *data)
{
	void *key = key_of(pair->begin_key, hit);
	GArray *starts = g_hash_table_lookup(pair->open, key);
	if (!starts) {
		starts = g_array_new(false, false, sizeof(struct pair_start));
		g_hash_table_insert(pair->open, key, starts);
	}
	/* Calls nest, but a value that comes again has been given to new work. */
	if (pair->begin_key)
		abandon_first(set, pair, starts, starts->len);
	else if (starts->len == PAIRS_OPEN_MOST)
		abandon_first(set, pair, starts, PAIRS_OPEN_MOST / 2);
	g_array_append_val(starts, ((struct pair_start){ hit->sample.time, data }));
}

bool pair_end(struct pair *pair, const struct hit *hit, struct pair_start *start)
{
	void *key = key_of(pair->end_key, hit);
	GArray *starts = g_hash_table_lookup(pair->open, key);
	const struct pair_start *last =
		starts && starts->len ? &g_array_index(starts, struct pair_start, starts->len - 1)
				      : NULL;
	if (!last || last->time > hit->sample.time) {
		pair->unbegun += hit->kind == HIT_SAMPLE;
		return false;
	}
	const struct tracepoint *format = pair->end->tracepoint;
	pair->is_too_deep |= starts->len > PAIRS_RETURNS_MOST && format && format->is_return;
	*start = *last;
	g_array_set_size(starts, starts->len - 1);
	if (pair->end_key)
		g_hash_table_remove(pair->open, key);
	return true;
}

void pair_leave(pairs *set, struct pair *pair, const struct hit *hit)
{
	GArray *starts = pair->end_key ? NULL : g_hash_table_lookup(pair->open, key_of(NULL, hit));
	if (!starts || !starts->len)
		return;
	void *data = g_array_index(starts, struct pair_start, starts->len - 1).data;
	g_array_set_size(starts, starts->len - 1);
	pair->tail_calls += data != NULL;
	if (data && set->abandon)
		set->abandon(data);
}
