#include "probe/traced_reader.h"

#include "probe/traced_calls.h"
#include "probe/traced_plan.h"
#include "probe/traced_pushdown.h"

/* The sites of one probe, or the single one of an event. */
struct source {
	GPtrArray *sites;
	traced_filter *parsed; /* Or NULL. */
};

/* From an event to its sites. */
struct route {
	const struct source *source;
	const struct trace_field *site_index; /* NULL if there is one site. */
};

struct traced_reader {
	bool all_results;
	tracepoint_set *formats;
	GPtrArray *sources;
	GHashTable *routes;
	call_table *calls;

	struct traced_hit hit;
	GArray *values;
	struct call *ended; /* The hit's values point into it. */
	uint64_t too_deep;
	uint64_t unreturned;
	uint64_t untested;
};

static void free_source(void *data)
{
	struct source *source = data;
	g_ptr_array_unref(source->sites);
	traced_filter_free(source->parsed);
	g_free(source);
}

traced_reader *traced_reader_new(bool all_results)
{
	traced_reader *reader = g_new(traced_reader, 1);
	*reader = (traced_reader){
		.all_results = all_results,
		.formats = tracepoint_set_new(),
		.sources = g_ptr_array_new_with_free_func(free_source),
		.routes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.calls = call_table_new(),
		.values = g_array_new(FALSE, FALSE, sizeof(struct traced_value)),
	};
	return reader;
}

void traced_reader_free(traced_reader *reader)
{
	if (!reader)
		return;
	call_free(reader->ended);
	g_array_unref(reader->values);
	call_table_free(reader->calls);
	g_hash_table_unref(reader->routes);
	g_ptr_array_unref(reader->sources);
	tracepoint_set_free(reader->formats);
	g_free(reader);
}

tracepoint_set *traced_reader_tracepoints(const traced_reader *reader)
{
	return reader->formats;
}

static struct source *add_source(const traced_reader *reader, GPtrArray *sites)
{
	struct source *source = g_new0(struct source, 1);
	source->sites = sites;
	g_ptr_array_add(reader->sources, source);
	for (guint i = 0; i < sites->len; i++) {
		const struct traced_site *traced = sites->pdata[i];
		struct route route = { source, sites->len > 1 ? tracepoint_field(traced->tracepoint,
										 HIDDEN_SITE)
							      : NULL };
		g_hash_table_insert(reader->routes, traced->event,
				    g_memdup2(&route, sizeof(route)));
	}
	return source;
}

bool traced_reader_add_event(traced_reader *reader, const struct event *event, GError **error)
{
	struct traced_site *traced = traced_site_new_plain(event, reader->formats, error);
	if (!traced)
		return false;
	GPtrArray *sites = g_ptr_array_new_with_free_func((GDestroyNotify)traced_site_free);
	g_ptr_array_add(sites, traced);
	add_source(reader, sites);
	return true;
}

bool traced_reader_add_probe(traced_reader *reader, const struct traced_probe *probe,
			     GError **error)
{
	GPtrArray *sites = traced_sites_new(probe, reader->formats, reader->all_results, error);
	if (!sites)
		return false;
	struct source *source = add_source(reader, sites);
	if (!probe->filter)
		return true;
	source->parsed = traced_filter_new(probe->filter, error);
	return source->parsed &&
	       traced_sites_apply_filter(sites, source->parsed, probe->filter, error);
}

static uint64_t read_number(const struct trace_field *field, struct bytes raw)
{
	return field ? trace_field_read(field, raw, 0).number : 0;
}

static struct call_key key_of(const struct source *source, const struct traced_site *traced,
			      const struct sample *sample)
{
	return (struct call_key){
		.thread = (uint32_t)(traced->goroutine ? sample->pid : sample->tid),
		.goroutine = read_number(traced->goroutine, sample->raw),
		.runner = (uint32_t)sample->tid,
		.probe = source,
		.function = traced->site->function_address,
		.frame = read_number(traced->frame, sample->raw) - traced->popped -
			 read_number(traced->stack_end, sample->raw),
	};
}

static void enter(traced_reader *reader, const struct source *source,
		  const struct traced_site *traced, const struct sample *sample)
{
	struct call_key key = key_of(source, traced, sample);
	struct call *open =
		traced->frame ? call_table_enter(reader->calls, &key, !traced->is_filtered_early)
			      : call_table_find_last(reader->calls, &key);
	if (traced->frame) {
		open->time = sample->time;
		open->is_counted = traced->can_miss_return && !traced->is_filtered_early;
		reader->unreturned += open->is_counted;
	}
	if (traced->frame && traced->needs_uretprobe && !traced->is_filtered_early)
		reader->too_deep += !call_table_nest(reader->calls, &key);
	if (open && traced->columns->len && !open->arguments) {
		open->site = traced;
		open->arguments = g_bytes_new(sample->raw.data, sample->raw.size);
	}
}

/* Without @raw data, they are unseen. */
static void add_values(GArray *values, const struct traced_site *traced, struct bytes raw)
{
	for (guint i = 0; traced && i < traced->columns->len; i++) {
		const struct traced_column *column =
			&g_array_index(traced->columns, struct traced_column, i);
		struct traced_value value =
			raw.data ? traced_value_read(column, raw)
				 : (struct traced_value){ column->field->name, TRACED_UNSEEN };
		g_array_append_val(values, value);
	}
}

static void leave(traced_reader *reader, const struct source *source,
		  const struct traced_site *traced, const struct traced_site *origin)
{
	struct traced_hit *hit = &reader->hit;
	struct call_key key = key_of(source, traced, hit->sample);
	key.function = origin->site->function_address;
	call_free(reader->ended);
	const struct call *ended = reader->ended = call_table_leave(reader->calls, &key);
	reader->unreturned -= ended && ended->is_counted;
	hit->is_return = true;
	hit->is_tail_call = traced->site->role == ROLE_TAIL_CALL;
	hit->callee = traced->site->callee;
	hit->has_duration = ended && !hit->is_tail_call;
	hit->duration = ended ? hit->sample->time - ended->time : 0;

	struct bytes raw = { 0 };
	if (ended && ended->arguments)
		raw.data = g_bytes_get_data(ended->arguments, &raw.size);
	add_values(reader->values, raw.data ? ended->site : origin->entry, raw);
}

static bool passes(const traced_reader *reader, const traced_filter *parsed)
{
	const struct traced_hit *hit = &reader->hit;
	const struct trace_field *thread = tracepoint_field(hit->tracepoint, FILTER_THREAD);
	const struct traced_value more[] = {
		{ FILTER_COMM, TRACED_TEXT,
		  .text = { (const uint8_t *)hit->comm, strlen(hit->comm) } },
		{ FILTER_CPU, TRACED_UNSIGNED, .number = (uint64_t)hit->sample->cpu },
		{ FILTER_THREAD, TRACED_SIGNED, .number = read_number(thread, hit->sample->raw) },
		{ FILTER_DURATION, hit->has_duration ? TRACED_UNSIGNED : TRACED_UNSEEN,
		  .number = hit->duration },
	};
	g_array_append_vals(reader->values, more, G_N_ELEMENTS(more));
	return traced_filter_match(parsed, (const void *)reader->values->data, reader->values->len);
}

/* After passes(): whether the filter asks for something that this hit does not have. */
static bool lacks_tested_value(const traced_reader *reader, const traced_filter *parsed)
{
	const GPtrArray *tests = traced_filter_tests(parsed);
	for (guint i = 0; i < tests->len; i++) {
		const struct filter_test *test = tests->pdata[i];
		bool is_known = false;
		for (guint k = 0; k < reader->values->len; k++) {
			const struct traced_value *value =
				&g_array_index(reader->values, struct traced_value, k);
			is_known |= value->kind != TRACED_UNSEEN &&
				    g_str_equal(value->name, test->field);
		}
		if (!is_known)
			return true;
	}
	return false;
}

static bool take_step(traced_reader *reader, const struct source *source,
		      const struct traced_site *traced, const struct sample *sample,
		      const void **origin)
{
	struct call_key key = key_of(source, traced, sample);
	uint64_t end = read_number(traced->stack_end, sample->raw);
	if (traced->site->step == CALL_STACK_LEAVES)
		call_table_leave_stack(reader->calls, &key, read_number(traced->frame, sample->raw),
				       end);
	if (traced->site->step == CALL_STACK_ARRIVES)
		call_table_reach_stack(reader->calls, &key, end);
	key.function = traced->site->chain;
	return call_table_step(reader->calls, &key, traced->site->step, origin);
}

const struct traced_hit *traced_reader_take(traced_reader *reader, const struct event *event,
					    const struct sample *sample, const char *comm)
{
	const struct route *route = g_hash_table_lookup(reader->routes, event);
	uint64_t index = route ? read_number(route->site_index, sample->raw) : 0;
	if (!route || index >= route->source->sites->len)
		return NULL;
	const struct source *source = route->source;
	const struct traced_site *traced = source->sites->pdata[index];
	const void *from = traced;
	if (traced->site && traced->site->step && !take_step(reader, source, traced, sample, &from))
		return NULL;
	const struct traced_site *origin = from;
	if (traced->site && traced_site_is_entry(traced)) {
		enter(reader, source, traced, sample);
		return NULL;
	}

	struct traced_hit *hit = &reader->hit;
	*hit = (struct traced_hit){ event, traced->tracepoint, origin->site, origin->label, sample,
				    comm };
	g_array_set_size(reader->values, 0);
	if (traced->site && traced_site_is_return(traced))
		leave(reader, source, traced, origin);
	add_values(reader->values, traced, sample->raw);
	hit->value_count = reader->values->len;
	if (source->parsed && !passes(reader, source->parsed)) {
		reader->untested += hit->is_tail_call && lacks_tested_value(reader, source->parsed);
		return NULL;
	}
	hit->values = (const void *)reader->values->data;
	return hit;
}

void traced_reader_note_exit(traced_reader *reader, pid_t thread)
{
	call_table_forget_thread(reader->calls, (uint32_t)thread);
}

void traced_reader_note_loss(traced_reader *reader)
{
	call_table_forget_all(reader->calls);
}

uint64_t traced_reader_count_too_deep(const traced_reader *reader)
{
	return reader->too_deep;
}

uint64_t traced_reader_count_unreturned(const traced_reader *reader)
{
	return reader->unreturned;
}

uint64_t traced_reader_count_untested(const traced_reader *reader)
{
	return reader->untested;
}
