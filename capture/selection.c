#include "capture/selection.h"

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"

#define FILE_PREFIX "file://"

enum {
	NANOSECOND_DIGITS = 9
};

struct span {
	uint64_t first, last;
};

void selection_clear(struct selection *selection)
{
	GHashTable **sets[] = { &selection->comms, &selection->dsos, &selection->symbols,
				&selection->pids, &selection->tids };
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_clear_pointer(sets[i], g_hash_table_unref);
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->spans, g_array_unref);
	g_clear_pointer(&selection->condition, g_free);
	g_clear_pointer(&selection->filter, sample_filter_free);
}

/* The commas in `map<int, int>::at` belong to the name. */
static size_t name_length(const char *list)
{
	int depth = 0;
	for (const char *at = list; *at; at++) {
		depth += (*at == '<') - (*at == '>');
		if (*at == ',' && (depth <= 0 || !strchr(at, '>')))
			return (size_t)(at - list);
	}
	return strlen(list);
}

bool selection_add_names(GHashTable **set, const char *option, const char *list, GError **error)
{
	if (!*set)
		*set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (const char *at = list; *at; at += *at == ',') {
		g_autofree char *name = g_strndup(at, name_length(at));
		at += strlen(name);
		if (!g_str_has_prefix(name, FILE_PREFIX)) {
			if (*g_strstrip(name))
				g_hash_table_add(*set, text_printable(name));
			continue;
		}
		g_autoptr(GArray) lines = lines_read(name + strlen(FILE_PREFIX), error);
		if (!lines)
			return false;
		for (guint i = 0; i < lines->len; i++)
			g_hash_table_add(
				*set,
				text_printable(g_array_index(lines, struct numbered_line, i).text));
	}
	return g_hash_table_size(*set) ||
	       error_set(error, ERROR_USAGE, "%s '%s' names nothing", option, list);
}

bool selection_add_ids(GHashTable **set, const char *option, const char *list, GError **error)
{
	g_autoptr(GHashTable) names = NULL;
	if (!selection_add_names(&names, option, list, error))
		return false;
	if (!*set)
		*set = g_hash_table_new(NULL, NULL);
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, names);
	for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
		guint64 id = 0;
		if (!g_ascii_string_to_unsigned(name, 10, 0, INT32_MAX, &id, NULL))
			return error_set(error, ERROR_USAGE, "%s takes numbers, not '%s'", option,
					 (const char *)name);
		g_hash_table_add(*set, GINT_TO_POINTER((int)id));
	}
	return true;
}

bool selection_add_filter(struct selection *selection, const char *text, GError **error)
{
	g_autoptr(predicate) parsed = predicate_parse(text, error);
	if (!parsed)
		return false;
	g_autofree char *before = selection->condition;
	selection->condition =
		before ? g_strdup_printf("(%s) && (%s)", before, text) : g_strdup(text);
	return true;
}

/* Seconds with up to nine decimals. An empty text leaves @time as it is. */
static bool parse_seconds(const char *text, uint64_t *time)
{
	const char *point = strchrnul(text, '.');
	const char *decimals = point + !!*point;
	if (!*text || strlen(decimals) > NANOSECOND_DIGITS)
		return !*text;
	g_autofree char *digits =
		g_strdup_printf("%.*s%s%.*s", (int)(point - text), text, decimals,
				NANOSECOND_DIGITS - (int)strlen(decimals), "000000000");
	return g_ascii_string_to_unsigned(digits, 10, 0, UINT64_MAX, time, NULL);
}

/* "10%" and "10%/1" are the first tenth, "10%/2" the second, and "5%-20%" is what it says. */
static bool parse_percentages(const char *text, double *from, double *to)
{
	char *end = NULL;
	double first = g_ascii_strtod(text, &end);
	guint64 slice = 1;
	if (g_str_has_prefix(end, "%-")) {
		*from = first;
		*to = g_ascii_strtod(end + 2, &end);
		return g_str_equal(end, "%");
	}
	if (!g_str_equal(end, "%") &&
	    !(g_str_has_prefix(end, "%/") &&
	      g_ascii_string_to_unsigned(end + 2, 10, 1, UINT32_MAX, &slice, NULL)))
		return false;
	*from = first * (double)(slice - 1);
	*to = first * (double)slice;
	return true;
}

static bool parse_span(const char *text, const struct recording_info *info, struct span *span)
{
	if (!strchr(text, '%')) {
		g_auto(GStrv) ends = g_strsplit(text, ",", 2);
		*span = (struct span){ 0, UINT64_MAX };
		return parse_seconds(ends[0], &span->first) &&
		       (!ends[1] || parse_seconds(ends[1], &span->last)) &&
		       span->first <= span->last;
	}
	double from = 0;
	double to = 0;
	if (!parse_percentages(text, &from, &to) || !(from >= 0 && from < to && to <= 100))
		return false;
	long double length = info->last_time - info->first_time;
	span->first = info->first_time + (uint64_t)(length * from / 100);
	span->last = info->first_time + (uint64_t)(length * to / 100) - (to < 100);
	return true;
}

static bool bind_time(struct selection *selection, const recording *input, GError **error)
{
	const struct recording_info *info = recording_info(input);
	bool relative = strchr(selection->time, '%');
	if (relative && !info->last_time) {
		error_set(error, ERROR_UNSUPPORTED, "%s does not say when it starts and ends",
			  recording_name(input));
		return error_hint(error, "Give --time in seconds: START,STOP");
	}
	g_auto(GStrv) texts = g_strsplit_set(selection->time, relative ? ", " : " ", 0);
	selection->spans = g_array_new(false, false, sizeof(struct span));
	bool sound = true;
	for (char **text = texts; sound && *text; text++) {
		struct span span = { 0 };
		if (**text && (sound = parse_span(*text, info, &span)))
			g_array_append_val(selection->spans, span);
	}
	if (sound && selection->spans->len)
		return true;
	error_set(error, ERROR_USAGE, "--time '%s' is not a span of time", selection->time);
	return error_hint(error, "Write seconds as in 12.5,13 or ,13 or a share as in 10%%-50%%");
}

static bool check_sampled(const recording *input, uint64_t field, const char *what,
			  const char *hint, GError **error)
{
	const GPtrArray *events = recording_events(input)->list;
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (event->attr.sample_type & field || recorded_event_is_dummy(event))
			continue;
		error_set(error, ERROR_UNSUPPORTED, "the samples of %s do not carry their %s",
			  event->name, what);
		return error_hint(error, "Record with %s.", hint);
	}
	return true;
}

static bool bind_filter(struct selection *selection, const recording *input, GError **error)
{
	const GPtrArray *events = recording_events(input)->list;
	g_autoptr(GPtrArray) formats = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (!recorded_event_is_dummy(event))
			g_ptr_array_add(formats, (void *)event->tracepoint);
	}
	selection->filter = sample_filter_new(selection->condition, error);
	return selection->filter &&
	       sample_filter_bind(selection->filter, formats, recording_name(input), error);
}

bool selection_bind(struct selection *selection, const recording *input, GError **error)
{
	if (selection->condition && !bind_filter(selection, input, error))
		return false;
	if (selection->cpus && !check_sampled(input, PERF_SAMPLE_CPU, "CPU", "-a or -C", error))
		return false;
	return !selection->time || (check_sampled(input, PERF_SAMPLE_TIME, "time", "-T", error) &&
				    bind_time(selection, input, error));
}

bool selection_has_moment(const struct selection *selection, const struct sample *sample)
{
	if (selection->cpus && !cpu_list_has(selection->cpus, sample->cpu))
		return false;
	for (guint i = 0; selection->spans && i < selection->spans->len; i++) {
		const struct span *span = &g_array_index(selection->spans, struct span, i);
		if (sample->time >= span->first && sample->time <= span->last)
			return true;
	}
	return !selection->spans;
}

static bool allows(GHashTable *set, const void *key)
{
	return !set || g_hash_table_contains(set, key);
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
	return allows(selection->comms, thread->comm) &&
	       allows(selection->pids, GINT_TO_POINTER(thread->pid)) &&
	       allows(selection->tids, GINT_TO_POINTER(thread->tid));
}

bool selection_has_frame(const struct selection *selection, const struct frame *frame)
{
	return (allows(selection->dsos, frame->binary->short_name) ||
		allows(selection->dsos, frame->binary->name)) &&
	       allows(selection->symbols, frame->function ? frame->function->name : UNKNOWN_NAME);
}

bool selection_has_values(const struct selection *selection, const struct recorded_event *event,
			  const struct sample *sample, const struct thread *thread)
{
	return !selection->filter ||
	       sample_filter_match(selection->filter, event->tracepoint, sample, thread->comm);
}

const char *selection_only_name(GHashTable *set)
{
	GHashTableIter iterator;
	void *name = NULL;
	if (!set || g_hash_table_size(set) != 1)
		return NULL;
	g_hash_table_iter_init(&iterator, set);
	g_hash_table_iter_next(&iterator, &name, NULL);
	return name;
}
