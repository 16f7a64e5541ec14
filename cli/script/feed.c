/*
 * The stream is a row of pickles: a dict of the sources in report/python, then lists. These hold a
 * dict for each event, a tuple for each sample, and None where the input pauses.
 */
#include "cli/script/feed.h"

#include "cli/script/handler_fields.h"
#include "cli/script/pickle.h"
#include "perfdata/typed_event.h"
#include "perfdata/value_names.h"
#include "report/embedded.h"

enum {
	BATCH_BYTES = 32 * 1024,
	NANOSECONDS = 1000000000,
};

/* What a handler's `context` holds, as perf_trace_context.py expects it. */
static const char *const context_names[] = { "common_preempt_count", "common_flags",
					     "common_lock_depth" };

/* Those of one event, each NULL if it lacks it. */
struct event_fields {
	const struct trace_field *context[G_N_ELEMENTS(context_names)], *pid;
	GArray *own; /* struct handler_field */
};

static void clear_fields(void *data)
{
	g_clear_pointer(&((struct event_fields *)data)->own, g_array_unref);
}

static void set_text(GString *out, const char *key, const char *text)
{
	pickle_text(out, key);
	pickle_text(out, text);
}

static void set_number(GString *out, const char *key, uint64_t number)
{
	pickle_text(out, key);
	pickle_number(out, number, false);
}

static void open_item(GString *out, const char *key)
{
	pickle_text(out, key);
	pickle_code(out, PICKLE_MARK);
}

static void set_format(GString *out, const struct tracepoint *tracepoint, const GArray *own)
{
	g_autofree char *handler = g_strconcat(tracepoint->group, "__", tracepoint->name, NULL);
	set_text(out, "handler", handler);
	set_number(out, "typed", tracepoint->schema != NULL);
	open_item(out, "fields");
	for (guint i = 0; i < own->len; i++) {
		const struct handler_field *listed = &g_array_index(own, struct handler_field, i);
		const struct field *source = listed->field->source;
		pickle_code(out, PICKLE_MARK);
		pickle_text(out, listed->name);
		pickle_number(out, listed->is_optional, false);
		pickle_number(out, source && source->at_entry, false);
		pickle_code(out, PICKLE_TUPLE);
	}
	pickle_code(out, PICKLE_LIST);

	g_autoptr(GArray) names = tracepoint_value_names(tracepoint);
	open_item(out, "value_names");
	for (guint i = 0; i < names->len; i++) {
		const struct value_name *name = &g_array_index(names, struct value_name, i);
		pickle_code(out, PICKLE_MARK);
		pickle_text(out, name->field);
		pickle_text(out, name->delimiter);
		pickle_number(out, name->value, name->is_signed);
		pickle_text(out, name->name);
		pickle_code(out, PICKLE_TUPLE);
	}
	pickle_code(out, PICKLE_LIST);
}

static struct event_fields add_event(GString *out, const struct recorded_event *event)
{
	struct event_fields common = { 0 };
	pickle_code(out, PICKLE_MARK);
	set_text(out, "name", event->name);
	set_number(out, "switches", event->attr.context_switch);
	pickle_text(out, "attr");
	pickle_data(out, PICKLE_BYTES,
		    (struct bytes){ (const uint8_t *)&event->attr, sizeof(event->attr) });
	if (event->tracepoint) {
		common.own = handler_fields_list(event->tracepoint);
		set_format(out, event->tracepoint, common.own);
		common.pid = tracepoint_field(event->tracepoint, "common_pid");
		for (size_t i = 0; i < G_N_ELEMENTS(context_names); i++)
			common.context[i] = tracepoint_field(event->tracepoint, context_names[i]);
	}
	pickle_code(out, PICKLE_DICT);
	return common;
}

static void add_frame(GString *out, const struct frame *frame)
{
	static const unsigned bindings[] = { STB_GLOBAL, STB_WEAK, STB_LOCAL };
	const struct function *function = frame->function;
	pickle_code(out, PICKLE_MARK);
	set_number(out, "ip", frame->ip);
	if (function) {
		uint64_t start = frame->offset - frame->distance;
		open_item(out, "sym");
		set_number(out, "start", start);
		set_number(out, "end", start + function->size);
		set_number(out, "binding", bindings[function->binding]);
		set_text(out, "name", function->name);
		pickle_code(out, PICKLE_DICT);
		set_number(out, "sym_off", frame->distance);
	}
	if (!g_str_equal(frame->binary->path, UNKNOWN_NAME))
		set_text(out, "dso", frame->binary->path);
	pickle_code(out, PICKLE_DICT);
}

/* A handler's own, from common_cpu to the last field. */
static void add_arguments(GString *out, struct hit *hit, const struct event_fields *common)
{
	const struct sample *sample = &hit->sample;
	const struct trace_field *pid = common->pid;
	pickle_code(out, PICKLE_MARK);
	pickle_number(out, (uint32_t)sample->cpu, false);
	pickle_number(out, sample->time / NANOSECONDS, false);
	pickle_number(out, sample->time % NANOSECONDS, false);
	pickle_number(out,
		      pid ? trace_field_read(pid, sample->raw, 0).number : (uint32_t)sample->tid,
		      true);
	pickle_text(out, hit->thread->comm);
	pickle_code(out, PICKLE_MARK);
	const struct stack *stack = hit_stack(hit);
	for (unsigned i = 0; i < stack->depth; i++)
		add_frame(out, &stack->frames[i]);
	pickle_code(out, PICKLE_LIST);
	for (guint i = 0; common->own && i < common->own->len; i++)
		handler_field_pickle(&g_array_index(common->own, struct handler_field, i),
				     sample->raw, out);
	pickle_code(out, PICKLE_TUPLE);
}

static void add_place(GString *out, struct hit *hit)
{
	const struct frame *frame = hit_frame(hit);
	const struct mapping *mapping =
		machine_mapping(replay_machine(hit->source),
				frame->binary->in_kernel ? NULL : hit->thread, frame->ip);
	pickle_code(out, PICKLE_MARK);
	if (mapping) {
		set_text(out, "dso", frame->binary->path);
		set_text(out, "dso_bid", frame->binary->build_id ? frame->binary->build_id : "");
		set_number(out, "dso_map_start", mapping->start);
		set_number(out, "dso_map_end", mapping->end);
	}
	if (frame->function) {
		set_text(out, "symbol", frame->function->name);
		set_number(out, "symoff", frame->distance);
	}
	pickle_code(out, PICKLE_DICT);
}

/* Whether a typed hit may have more to say than its values and its duration. */
static bool has_notes(const struct tracepoint *format, struct bytes raw)
{
	for (unsigned i = format->common_count; i < format->field_count; i++) {
		const struct trace_field *field = &format->fields[i];
		struct datum value = trace_field_read(field, raw, 0);
		if (field->source && (field->is_array || value.state != DATUM_READ ||
				      field->value.kind == VALUE_SYMBOL || datum_label(&value)))
			return true;
	}
	const struct schema_site *site = typed_event_site(format, raw);
	return format->schema->kind == SCHEMA_TAIL_CALL || (site && site->is_shared);
}

/* `names`, `problems` and the like, as JSON; or None. */
static void add_notes(GString *out, const struct hit *hit)
{
	const struct tracepoint *format = hit->event->tracepoint;
	if (!format || !format->schema || !has_notes(format, hit->sample.raw)) {
		pickle_code(out, PICKLE_NONE);
		return;
	}
	g_autoptr(json_object) notes = json_object_new_object();
	typed_event_set_json(format, hit->sample.raw, notes);
	json_object_object_del(notes, "fields");
	json_object_object_del(notes, "duration_ns");
	pickle_text(out, json_object_to_json_string_ext(notes, JSON_C_TO_STRING_PLAIN));
}

/* The rest of perf's dict of a sample. Few handlers take it, so it is a pickle of its own. */
static struct bytes pickle_details(GString *out, struct hit *hit)
{
	const struct sample *sample = &hit->sample;
	/* In the order of NUMBERS in runner.py. */
	const uint64_t numbers[] = {
		(uint32_t)sample->pid,
		(uint32_t)sample->tid,
		(uint32_t)sample->cpu,
		sample->ip,
		sample->time,
		sample->period,
		sample->physical_address,
		sample->addr,
		sample->weight,
		sample->transaction,
		sample->data_source,
		sample->misc & PERF_RECORD_MISC_CPUMODE_MASK,
	};
	g_string_truncate(out, 0);
	pickle_code(out, PICKLE_MARK);
	pickle_data(out, PICKLE_BYTES, sample->raw);
	add_place(out, hit);
	add_notes(out, hit);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		pickle_number(out, numbers[i], false);
	pickle_code(out, PICKLE_TUPLE);
	pickle_code(out, PICKLE_STOP);
	return (struct bytes){ (const uint8_t *)out->str, out->len };
}

static void add_sample(GString *out, struct hit *hit, const struct event_fields *common,
		       struct bytes details)
{
	pickle_code(out, PICKLE_MARK);
	pickle_number(out, hit->event->index, false);
	pickle_code(out, PICKLE_MARK);
	for (size_t i = 0; i < G_N_ELEMENTS(common->context); i++) {
		const struct trace_field *field = common->context[i];
		pickle_number(out, field ? trace_field_read(field, hit->sample.raw, 0).number : 0,
			      true);
	}
	pickle_code(out, PICKLE_TUPLE);
	add_arguments(out, hit, common);
	pickle_data(out, PICKLE_BYTES, details);
	pickle_code(out, PICKLE_TUPLE);
}

/* Closes the container that @out holds as a @type, writes it, and opens the next. */
static void send_batch(GString *out, enum pickle_code type, FILE *stream)
{
	pickle_code(out, type);
	pickle_code(out, PICKLE_STOP);
	fwrite(out->str, 1, out->len, stream);
	fflush(stream);
	g_string_truncate(out, 0);
	pickle_code(out, PICKLE_MARK);
}

void python_feed(replay *source, FILE *stream)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) details = g_string_new(NULL);
	g_autoptr(GArray) described = g_array_new(false, false, sizeof(struct event_fields));
	g_array_set_clear_func(described, clear_fields);
	pickle_code(out, PICKLE_MARK);
	set_text(out, "runner", EMBEDDED_RUNNER_PY);
	set_text(out, "perf_trace_context", EMBEDDED_PERF_TRACE_CONTEXT_PY);
	set_text(out, "Core", EMBEDDED_CORE_PY);
	set_text(out, "Util", EMBEDDED_UTIL_PY);
	send_batch(out, PICKLE_DICT, stream);

	const GPtrArray *events = replay_events(source);
	for (struct hit *hit; !ferror(stream) && (hit = replay_next(source));) {
		while (described->len < events->len) {
			struct event_fields common = add_event(out, events->pdata[described->len]);
			g_array_append_val(described, common);
		}
		if (hit->kind == HIT_SAMPLE)
			add_sample(
				out, hit,
				&g_array_index(described, struct event_fields, hit->event->index),
				pickle_details(details, hit));
		if (hit->kind == HIT_PAUSE)
			pickle_code(out, PICKLE_NONE);
		if (hit->kind == HIT_PAUSE || out->len >= BATCH_BYTES)
			send_batch(out, PICKLE_LIST, stream);
	}
	send_batch(out, PICKLE_LIST, stream);
}
