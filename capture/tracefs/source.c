#include "capture/tracefs/source.h"

#include <limits.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "capture/calls.h"
#include "capture/hit_writer.h"
#include "capture/tracefs/define.h"
#include "capture/tracefs/task_names.h"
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
	adder *sums;	   /* Or NULL. */
	task_names *names; /* NULL unless some site is a tracepoint. */
	struct datum values[MAX_TABLE_SLOTS];
};

/* What a hit has besides the kernel's record. An open call keeps it, in front of its parts. */
struct occasion {
	int32_t pid, tid, cpu;
	char comm[COMM_BYTES];	/* Only at a tracepoint, which cannot be made to record it. */
	struct datum stacks[2]; /* For SLOT_STACK and SLOT_USER_STACK. */
};

/* One sample of one site. */
struct reading {
	const struct hit_site *site;
	const GArray *inputs;
	struct bytes parts; /* The raw data of each, after its size. */
	const struct sample
		*sample; /* Of the hit in hand, which for an entry's values is the return. */
	const struct occasion *at;
	const struct tracepoint *format;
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
	if (capture->purpose == CAPTURE_TALLIES)
		source->sums = adder_new(capture);
	const GPtrArray *sites = capture->tracefs_tables->sites;
	for (guint i = 0; !source->names && i < sites->len; i++)
		if (((const struct hit_site *)sites->pdata[i])->tracepoint)
			source->names = task_names_new();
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
	g_clear_pointer(&source->sums, adder_free);
	g_clear_pointer(&source->names, task_names_free);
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
	return source->sums;
}

static const struct defined_site *defined_of(const tracefs_source *source,
					     const struct hit_site *site)
{
	return &g_array_index(source->defined, struct defined_site, site->index);
}

static struct reading start_reading(const tracefs_source *source, const struct hit_site *site,
				    struct bytes parts, const struct sample *sample,
				    const struct occasion *at)
{
	const struct defined_site *defined = defined_of(source, site);
	return (struct reading){ site, defined->inputs, parts, sample, at, defined->format };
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
	*value = (uint64_t)(node->number == INPUT_CPU	? reading->at->cpu
			    : node->number == INPUT_PID ? reading->at->pid
							: reading->at->tid);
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

static struct datum read_at_tracepoint(const struct reading *reading, const struct slot_read *read)
{
	const char *comm = reading->at->comm;
	if (read->source)
		return trace_field_read(&reading->format->fields[read->source->argument],
					raw_of_part(reading, 0), 0);
	if (read->kind == SLOT_NUMBER)
		return evaluate(reading, read->value);
	return (struct datum){ .state = *comm ? DATUM_READ : DATUM_UNAVAILABLE,
			       .text = { (const uint8_t *)comm, strlen(comm) } };
}

static struct datum read_value(const struct reading *reading, const struct slot_read *read,
			       size_t index)
{
	enum input_kind kind = read->kind == SLOT_NUMBER ? INPUT_KIND_NUMBER : INPUT_KIND_STRING;
	if (read->kind >= SLOT_STACK)
		return reading->at->stacks[read->kind == SLOT_USER_STACK];
	if (reading->site->tracepoint && read->value)
		return read_at_tracepoint(reading, read);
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

static bool is_on_watched_cpu(const tracefs_source *source, const struct occasion *at)
{
	const GArray *cpus = source->capture->target.cpus;
	return !cpus || cpu_list_has(cpus, at->cpu);
}

static void keep_stacks(const tracefs_source *source, const struct reading *reading,
			struct occasion *at)
{
	const struct hit_site *site = reading->site;
	for (guint i = 0; i < site->reads->len; i++) {
		enum slot_kind kind = hit_site_read(site, i)->kind;
		if (kind < SLOT_STACK || !is_on_watched_cpu(source, at))
			continue;
		struct datum caller = evaluate(reading, site->caller);
		at->stacks[kind == SLOT_USER_STACK] =
			adder_keep_stack(source->sums, reading->sample,
					 kind == SLOT_USER_STACK || hit_site_is_user(site),
					 caller.state == DATUM_READ ? caller.number : 0);
	}
}

static void begin_call(tracefs_source *source, const struct reading *reading,
		       const struct call_key *key)
{
	struct call *begun = call_table_enter(source->calls, key, true);
	begun->time = reading->sample->time;
	begun->site = reading->site;
	begun->is_counted = source->sums ? is_on_watched_cpu(source, reading->at)
					 : hit_site_is_user(reading->site);
	GByteArray *kept =
		g_byte_array_sized_new((guint)(sizeof(*reading->at) + reading->parts.size));
	encode_bytes(kept, reading->at, sizeof(*reading->at));
	encode_bytes(kept, reading->parts.data, reading->parts.size);
	begun->arguments = g_byte_array_free_to_bytes(kept);
	source->open_calls += begun->is_counted;
}

/* The first of the event's own fields: where the probe is, or for a return probe its function. */
static uint64_t read_address(const struct reading *reading)
{
	const struct tracepoint *format = reading->format;
	return trace_field_read(&format->fields[format->common_count], raw_of_part(reading, 0), 0)
		.number;
}

static void add_up(const tracefs_source *source, const struct reading *reading,
		   const struct hit_row *row)
{
	const struct capture *capture = source->capture;
	const struct call *ended = reading->ended;
	if (ended ? !ended->is_counted : !is_on_watched_cpu(source, reading->at))
		return;
	if (row->site->role == HIT_END && !ended)
		adder_note_loss(source->sums, LOSS_UNMATCHED_END, 1);
	else if (capture->aggregation.measure == MEASURE_DURATION &&
		 row->site->planned->role == ROLE_TAIL_CALL)
		adder_note_loss(source->sums, LOSS_TAIL_CALL, 1);
	else if (hit_writer_passes(capture->writer, row))
		adder_add(source->sums, row, reading->sample->time);
}

static void deliver(tracefs_source *source, struct reading *reading, const struct call_key *key)
{
	const struct hit_site *site = reading->site;
	struct call *ended = site->role == HIT_END ? call_table_leave(source->calls, key) : NULL;
	struct hit_row row = { .site = site,
			       .function = site->tracepoint ? 0 : read_address(reading),
			       .owner = key->goroutine,
			       .frame = key->frame,
			       .values = source->values };
	clear_slots(source, site->table);
	if (ended) {
		size_t size;
		const struct occasion *at = g_bytes_get_data(ended->arguments, &size);
		struct bytes parts = { (const uint8_t *)(at + 1), size - sizeof(*at) };
		struct reading begun =
			start_reading(source, ended->site, parts, reading->sample, at);
		fill_slots(source, &begun);
		row.entry = ended->site;
		row.entry_time = ended->time;
		source->open_calls -= ended->is_counted;
	}
	reading->ended = ended;
	fill_slots(source, reading);
	if (source->sums)
		add_up(source, reading, &row);
	else if (hit_writer_passes(source->capture->writer, &row))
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

/* NULL for an early part of a hit, which is kept for join_parts(). */
static const struct hit_site *find_site(tracefs_source *source, const struct event *event,
					const struct sample *sample)
{
	const GPtrArray *sites = source->capture->tracefs_tables->sites;
	for (guint i = 0; event->stands_for == event && i < sites->len; i++)
		if (((const struct hit_site *)sites->pdata[i])->tracepoint == event)
			return sites->pdata[i];
	const struct tracepoint *format = tracepoint_set_find(source->formats, event->attr.config);
	struct datum index = { .state = DATUM_MISSING };
	if (format)
		index = trace_field_read(tracepoint_field(format, SITE_FIELD), sample->raw, 0);
	if (index.state == DATUM_READ && index.number >> SITE_INDEX_BITS)
		g_hash_table_insert(source->early_parts, key_of_part(sample, index.number),
				    g_bytes_new(sample->raw.data, sample->raw.size));
	return index.state == DATUM_READ && index.number < sites->len ? sites->pdata[index.number]
								      : NULL;
}

void tracefs_source_take(tracefs_source *source, const struct event *event,
			 const struct sample *sample)
{
	const struct hit_site *site = find_site(source, event, sample);
	if (!site)
		return;
	struct occasion at = { sample->pid, sample->tid, sample->cpu };
	if (site->tracepoint)
		task_names_find(source->names, sample, at.comm);
	struct reading reading =
		start_reading(source, site, join_parts(source, site, sample), sample, &at);
	struct call_key key = key_of(&reading);
	if (!take_step(source, reading.site, key))
		return;
	keep_stacks(source, &reading, &at);
	if (reading.site->role == HIT_BEGIN)
		begin_call(source, &reading, &key);
	else
		deliver(source, &reading, &key);
}

void tracefs_source_notice(tracefs_source *source, const struct perf_event_header *record)
{
	if (source->names)
		task_names_notice(source->names, record);
	if (record->type == PERF_RECORD_EXIT)
		call_table_forget_thread(source->calls,
					 ((const struct perf_record_task *)record)->tid);
	if (record->type != PERF_RECORD_LOST)
		return;
	call_table_forget_all(source->calls);
	g_hash_table_remove_all(source->early_parts);
	if (!source->sums)
		return;
	adder_note_loss(source->sums, LOSS_RING_FULL,
			((const struct perf_record_lost *)record)->lost);
	source->open_calls = 0;
}

adder *tracefs_source_adder(const tracefs_source *source)
{
	return source->sums;
}

uint64_t tracefs_source_count_open_calls(const tracefs_source *source)
{
	return source->open_calls;
}
