#include "capture/tracefs/source.h"

#include <limits.h>
#include <unistd.h>

#include "capture/calls.h"
#include "capture/hit_writer.h"
#include "capture/tracefs/define.h"
#include "perfdata/encode.h"
#include "perfdata/format.h"
#include "value/evaluate.h"

enum {
	UPROBE_HEADER_BYTES = 16
};

struct tracefs_source {
	struct capture *capture;
	tracepoint_set *formats;
	GArray *defined; /* struct defined_site */
	call_table *calls;
	uint64_t open_calls;
	GHashTable *early_parts; /* From a CPU and a SITE_FIELD to the GBytes of its last sample. */
	GByteArray *joined;
	struct datum values[MAX_TABLE_SLOTS];
};

/* One sample of one site. */
struct reading {
	const struct hit_site *site;
	const GArray *inputs;
	struct bytes parts; /* The raw data of each, after its size. */
	const struct sample
		*sample; /* Of the hit in hand, which for an entry's values is the return. */
	const struct call *ended;
};

tracefs_source *tracefs_source_new(struct capture *capture, GError **error)
{
	tracefs_source *source = g_new0(tracefs_source, 1);
	source->capture = capture;
	source->formats = tracepoint_set_new();
	source->calls = call_table_new();
	source->early_parts =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
	source->joined = g_byte_array_new();
	source->defined = tracefs_define_sites(capture, source->formats, error);
	if (!source->defined)
		g_clear_pointer(&source, tracefs_source_free);
	return source;
}

void tracefs_source_free(tracefs_source *source)
{
	if (!source)
		return;
	g_clear_pointer(&source->defined, g_array_unref);
	call_table_free(source->calls);
	g_hash_table_unref(source->early_parts);
	g_byte_array_unref(source->joined);
	tracepoint_set_free(source->formats);
	g_free(source);
}

bool tracefs_source_needs_order(const tracefs_source *source)
{
	const GPtrArray *sites = source->capture->tracefs_tables->sites;
	for (guint i = 0; i < sites->len; i++)
		if (((const struct hit_site *)sites->pdata[i])->role != HIT_POINT)
			return true;
	return false;
}

static const struct defined_site *defined_of(const tracefs_source *source,
					     const struct hit_site *site)
{
	return &g_array_index(source->defined, struct defined_site, site->index);
}

static struct reading start_reading(const tracefs_source *source, const struct hit_site *site,
				    struct bytes parts, const struct sample *sample)
{
	return (struct reading){ site, defined_of(source, site)->inputs, parts, sample };
}

static struct bytes raw_of_part(const struct reading *reading, unsigned part)
{
	struct bytes raw = { reading->parts.data, 0 };
	for (unsigned i = 0; i <= part; i++) {
		const uint8_t *next = raw.data + raw.size;
		memcpy(&raw.size, next, sizeof(raw.size));
		raw.data = next + sizeof(raw.size);
	}
	return raw;
}

/* Whether one of the loads in @tree, which has a linear form, has failed. */
static bool has_failed(const struct reading *reading, const expr *tree)
{
	for (; tree; tree = tree->operands[0]) {
		const struct site_input *witness =
			site_inputs_find(reading->inputs, INPUT_KIND_WITNESS, tree);
		if (witness &&
		    trace_field_read(witness->recorded, raw_of_part(reading, 0), 0).state !=
			    DATUM_READ)
			return true;
	}
	return false;
}

static enum datum_state look_up_input(const struct reading *reading, const expr *node,
				      uint64_t *value)
{
	const struct sample *sample = reading->sample;
	if (node->number == INPUT_DURATION) {
		*value = reading->ended ? sample->time - reading->ended->time : 0;
		return reading->ended ? DATUM_READ : DATUM_UNSEEN;
	}
	*value = (uint64_t)(node->number == INPUT_CPU	? sample->cpu
			    : node->number == INPUT_PID ? sample->pid
							: sample->tid);
	return DATUM_READ;
}

static enum datum_state look_up(void *data, const expr *node, uint64_t *value)
{
	const struct reading *reading = data;
	if (node->op == EXPR_INPUT && node->number <= INPUT_DURATION)
		return look_up_input(reading, node, value);
	const struct site_input *input = site_inputs_find(reading->inputs, INPUT_KIND_NUMBER, node);
	if (!input)
		return DATUM_ABSENT;
	struct datum recorded = trace_field_read(input->recorded, raw_of_part(reading, 0), 0);
	*value = node->op == EXPR_LOAD
			 ? extend_bits(recorded.number, (unsigned)node->number * CHAR_BIT, false)
			 : recorded.number;
	return has_failed(reading, node) ? DATUM_FAULT : recorded.state;
}

static struct datum evaluate(const struct reading *reading, const expr *tree)
{
	struct datum value = { 0 };
	struct expr_machine machine = { .lookup = look_up, .data = (void *)reading };
	if (tree)
		value.state = expr_evaluate(tree, &machine, &value.number);
	return value;
}

/* A kprobe reads PATH_MAX bytes of a string. A uprobe has one page for all of its arguments. */
static bool is_cut(const struct reading *reading, struct bytes text)
{
	if (!hit_site_is_user(reading->site))
		return text.size + 1 >= PATH_MAX;
	return text.data + text.size + 1 - raw_of_part(reading, 0).data >=
	       UPROBE_HEADER_BYTES + getpagesize();
}

static struct datum read_recorded(const struct reading *reading, enum input_kind kind,
				  const void *key, size_t index)
{
	const struct site_input *input = site_inputs_find(reading->inputs, kind, key);
	struct datum value =
		trace_field_read(input->recorded, raw_of_part(reading, input->part), index);
	if (kind == INPUT_KIND_STRING && value.state == DATUM_READ && is_cut(reading, value.text))
		value.state = DATUM_CUT;
	return value;
}

static struct datum read_value(const struct reading *reading, const struct slot_read *read,
			       size_t index)
{
	enum input_kind kind = read->kind == SLOT_NUMBER ? INPUT_KIND_NUMBER : INPUT_KIND_STRING;
	if (read->source && !read->source->value)
		return read_recorded(reading, kind, read->source, index);
	if (!read->value)
		return (struct datum){ .state = read->state };
	if (kind == INPUT_KIND_NUMBER)
		return evaluate(reading, read->value);
	if (has_failed(reading, read->value))
		return (struct datum){ .state = DATUM_FAULT };
	struct datum text = read_recorded(reading, kind, read->value, 0);
	size_t limit = read->limit & MAX_TEXT_BYTES;
	if (datum_is_read(&text) && text.text.size >= limit) {
		text.text.size = limit;
		text.state = read->limit & TEXT_MAY_GO_ON ? DATUM_CUT : DATUM_READ;
	}
	return text;
}

static void fill_slots(tracefs_source *source, const struct reading *reading)
{
	const struct hit_site *site = reading->site;
	for (guint i = 0, first = 0; i < site->reads->len; i++) {
		const struct slot_read *read = hit_site_read(site, i);
		first = read->source == hit_site_read(site, first)->source ? first : i;
		struct datum value = read_value(reading, read, i - first);
		value.type = source->values[read->slot].type;
		source->values[read->slot] = value;
	}
}

static void clear_slots(tracefs_source *source, const struct hit_table *table)
{
	struct datum *value = source->values;
	for (guint i = 0; i < table->fields->len; i++)
		for (unsigned k = 0; k < field_elements(hit_table_field(table, i)); k++)
			*value++ = (struct datum){ &hit_table_field(table, i)->type, DATUM_UNSEEN };
}

static struct call_key key_of(const struct reading *reading)
{
	const struct hit_site *site = reading->site;
	const struct sample *sample = reading->sample;
	/* Every CPU has an idle thread, and all are number 0. */
	uint64_t thread = sample->tid ? (uint32_t)sample->tid : ~(uint32_t)sample->cpu;
	return (struct call_key){ .thread = site->owner ? (uint32_t)sample->pid : thread,
				  .goroutine = evaluate(reading, site->owner).number,
				  .probe = site->table,
				  .frame = evaluate(reading, site->frame).number,
				  .runner = thread };
}

/* Returns whether the hit counts. */
static bool take_step(const tracefs_source *source, const struct hit_site *site,
		      struct call_key key)
{
	enum call_step step = site->planned->step;
	const void *origin = NULL;
	if (step == CALL_STACK_LEAVES)
		call_table_leave_stack(source->calls, &key, key.frame, key.goroutine);
	else if (step == CALL_STACK_ARRIVES)
		call_table_reach_stack(source->calls, &key, key.goroutine);
	key.function = site->planned->chain;
	return !step || call_table_step(source->calls, &key, step, &origin);
}

static void begin_call(tracefs_source *source, const struct reading *reading,
		       const struct call_key *key)
{
	struct call *begun = call_table_enter(source->calls, key, true);
	begun->time = reading->sample->time;
	begun->site = reading->site;
	begun->is_counted = hit_site_is_user(reading->site);
	begun->arguments = g_bytes_new(reading->parts.data, reading->parts.size);
	source->open_calls += begun->is_counted;
}

/* The first of the event's own fields: where the probe is, or for a return probe its function. */
static uint64_t read_address(const tracefs_source *source, const struct reading *reading)
{
	const struct tracepoint *format = defined_of(source, reading->site)->format;
	return trace_field_read(&format->fields[format->common_count], raw_of_part(reading, 0), 0)
		.number;
}

static void deliver(tracefs_source *source, struct reading *reading, const struct call_key *key)
{
	const struct hit_site *site = reading->site;
	struct call *ended = site->role == HIT_END ? call_table_leave(source->calls, key) : NULL;
	struct hit_row row = { .site = site,
			       .function = read_address(source, reading),
			       .owner = key->goroutine,
			       .frame = key->frame,
			       .values = source->values };
	clear_slots(source, site->table);
	if (ended) {
		struct bytes raw;
		raw.data = g_bytes_get_data(ended->arguments, &raw.size);
		struct reading begun = start_reading(source, ended->site, raw, reading->sample);
		fill_slots(source, &begun);
		row.entry = ended->site;
		row.entry_time = ended->time;
		source->open_calls -= ended->is_counted;
	}
	reading->ended = ended;
	fill_slots(source, reading);
	if (hit_writer_passes(source->capture->writer, &row))
		hit_writer_write(source->capture->writer, &row, *reading->sample);
	call_free(ended);
}

static void *key_of_part(const struct sample *sample, uint64_t site_field)
{
	return GSIZE_TO_POINTER((uint64_t)sample->cpu << 32 | site_field);
}

static void append_part(GByteArray *joined, struct bytes raw)
{
	encode_bytes(joined, &raw.size, sizeof(raw.size));
	encode_bytes(joined, raw.data, raw.size);
}

/* The kprobes of one place run in a row, on one CPU. A part that was not seen is empty. */
static struct bytes join_parts(tracefs_source *source, const struct hit_site *site,
			       const struct sample *sample)
{
	g_byte_array_set_size(source->joined, 0);
	append_part(source->joined, sample->raw);
	for (unsigned part = 1; part < defined_of(source, site)->part_count; part++) {
		void *key = key_of_part(sample, site->index | part << SITE_INDEX_BITS);
		GBytes *early = g_hash_table_lookup(source->early_parts, key);
		struct bytes raw = { 0 };
		raw.data = early ? g_bytes_get_data(early, &raw.size) : NULL;
		append_part(source->joined, raw);
		g_hash_table_remove(source->early_parts, key);
	}
	return (struct bytes){ source->joined->data, source->joined->len };
}

void tracefs_source_take(tracefs_source *source, const struct event *event,
			 const struct sample *sample)
{
	const GPtrArray *sites = source->capture->tracefs_tables->sites;
	const struct tracepoint *format = tracepoint_set_find(source->formats, event->attr.config);
	struct datum index = { .state = DATUM_MISSING };
	if (format)
		index = trace_field_read(tracepoint_field(format, SITE_FIELD), sample->raw, 0);
	if (index.state == DATUM_READ && index.number >> SITE_INDEX_BITS)
		g_hash_table_insert(source->early_parts, key_of_part(sample, index.number),
				    g_bytes_new(sample->raw.data, sample->raw.size));
	if (index.state != DATUM_READ || index.number >= sites->len)
		return;
	const struct hit_site *site = sites->pdata[index.number];
	struct reading reading =
		start_reading(source, site, join_parts(source, site, sample), sample);
	struct call_key key = key_of(&reading);
	if (!take_step(source, reading.site, key))
		return;
	if (reading.site->role == HIT_BEGIN)
		begin_call(source, &reading, &key);
	else
		deliver(source, &reading, &key);
}

void tracefs_source_notice(tracefs_source *source, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_EXIT)
		call_table_forget_thread(source->calls,
					 ((const struct perf_record_task *)record)->tid);
	if (record->type != PERF_RECORD_LOST)
		return;
	call_table_forget_all(source->calls);
	g_hash_table_remove_all(source->early_parts);
}

uint64_t tracefs_source_count_open_calls(const tracefs_source *source)
{
	return source->open_calls;
}
