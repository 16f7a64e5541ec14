#include "capture/tracefs/adder.h"

#include "bpf/buckets.h"
#include "capture/perf/sampler.h"

struct adder {
	const struct capture *capture;
	struct program_settings layout;
	unsigned max_entries;
	tallies *counted;
	uint64_t told_lost;    /* The LOSS_RING_FULL of all tallies that have been taken. */
	GHashTable *stack_ids; /* From the GBytes of a struct stack_trace without its time. */
	GArray *new_stacks;
};

adder *adder_new(const struct capture *capture)
{
	const struct aggregation *wanted = &capture->aggregation;
	adder *sums = g_new0(adder, 1);
	sums->capture = capture;
	aggregation_lay_out(wanted, capture->tracefs_tables, &sums->layout);
	sums->max_entries = wanted->max_entries ? wanted->max_entries : DEFAULT_MAX_TALLIES;
	sums->counted = tallies_new(&sums->layout, sums->max_entries);
	sums->stack_ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL);
	sums->new_stacks = g_array_new(FALSE, FALSE, sizeof(struct kept_stack));
	return sums;
}

void adder_free(adder *sums)
{
	tallies_free(sums->counted);
	g_hash_table_unref(sums->stack_ids);
	g_array_unref(sums->new_stacks);
	g_free(sums);
}

void adder_note_loss(adder *sums, enum loss kind, uint64_t count)
{
	sums->counted->losses[kind] += count;
}

static void copy_to_key(const struct datum *value, struct key_field field, unsigned index,
			struct tally_key *key)
{
	char *to = key->fields + field.offset;
	if (value->type->kind != VALUE_TEXT) {
		memcpy(to, &value->number, sizeof(value->number));
		return;
	}
	size_t length = MIN(value->text.size, field.size - 1U);
	if (length < value->text.size)
		key->states[index] = DATUM_CUT;
	if (length)
		memcpy(to, value->text.data, length);
	to[field.size - 1] = (char)length;
}

static uint64_t number_of(const struct datum *value)
{
	return datum_is_read(value) ? value->number : 0;
}

/* The first slots are the keys, then the value if one is measured, and last the summand. */
void adder_add(adder *sums, const struct hit_row *row, uint64_t time)
{
	const struct aggregation *wanted = &sums->capture->aggregation;
	struct tally_key key = { .table = row->site->table->index };
	for (unsigned i = 0; i < wanted->field_count; i++) {
		const struct datum *value = &row->values[i];
		key.states[i] = value->state;
		if (value->state == DATUM_FAULT && value->type->kind != VALUE_STACK)
			adder_note_loss(sums, LOSS_FAILED_READ, 1);
		if (i < wanted->key_count && datum_is_read(value))
			copy_to_key(value, sums->layout.key_fields[i], i, &key);
	}
	uint64_t measured = 0;
	if (wanted->measure == MEASURE_VALUE) {
		measured = number_of(&row->values[wanted->key_count]);
		key.bucket = value_bucket(measured);
	} else if (wanted->measure == MEASURE_DURATION) {
		measured = time - row->entry_time;
		key.bucket = duration_bucket(measured);
	}
	uint64_t sum = wanted->sums ? number_of(&row->values[wanted->field_count - 1]) : 0;
	tallies_add(sums->counted, &key, &(struct tally){ 1, sum, measured, measured, measured });
}

static void copy_frames(const struct sample *sample, struct stack_trace *trace)
{
	uint64_t context = 0;
	uint64_t wanted = trace->is_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;
	for (size_t i = 0; i < sample->callchain_length && trace->count < MAX_STACK_FRAMES; i++) {
		if (sample->callchain[i] >= (uint64_t)PERF_CONTEXT_MAX)
			context = sample->callchain[i];
		else if (context == wanted)
			trace->frames[trace->count++] = sample->callchain[i];
		/* At a tracepoint, Linux 5.10 gives the first frame twice. */
		if (!trace->is_user && trace->count == 2 && trace->frames[0] == trace->frames[1])
			trace->frames[--trace->count] = 0;
	}
}

struct datum adder_keep_stack(adder *sums, const struct sample *sample, bool is_user,
			      uint64_t caller)
{
	struct kept_stack kept = { .trace = { .pid = is_user ? (uint32_t)sample->pid : 0,
					      .is_user = is_user,
					      .caller = caller } };
	copy_frames(sample, &kept.trace);
	if (!kept.trace.count)
		return (struct datum){ .state = DATUM_UNAVAILABLE };
	size_t size = offsetof(struct stack_trace, frames) + kept.trace.count * sizeof(uint64_t);
	g_autoptr(GBytes) bytes = g_bytes_new(&kept.trace, size);
	kept.id = GPOINTER_TO_UINT(g_hash_table_lookup(sums->stack_ids, bytes));
	if (kept.id)
		return (struct datum){ .number = kept.id };
	kept.id = g_hash_table_size(sums->stack_ids) + 1;
	if (kept.id > MAX(sums->max_entries / ENTRIES_PER_STACK, 1)) {
		adder_note_loss(sums, LOSS_STACKS_FULL, 1);
		return (struct datum){ .state = DATUM_FAULT };
	}
	g_hash_table_insert(sums->stack_ids, g_steal_pointer(&bytes), GUINT_TO_POINTER(kept.id));
	kept.trace.time = sample->time;
	g_array_append_val(sums->new_stacks, kept);
	return (struct datum){ .number = kept.id };
}

/* No record tells of a loss that lasted until the end. */
static void note_last_losses(adder *sums)
{
	const GPtrArray *events = sums->capture->events;
	uint64_t all = 0, *noted = &sums->counted->losses[LOSS_RING_FULL];
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		uint64_t lost;
		if (event->is_hidden && sampler_count_lost(event, &lost))
			all += lost;
	}
	if (all > sums->told_lost + *noted)
		*noted = all - sums->told_lost;
}

tallies *adder_take(adder *sums, bool is_last)
{
	if (is_last)
		note_last_losses(sums);
	tallies *counted = sums->counted;
	sums->told_lost += counted->losses[LOSS_RING_FULL];
	sums->counted = tallies_new(&sums->layout, sums->max_entries);
	return counted;
}

GArray *adder_take_stacks(adder *sums)
{
	GArray *stacks = sums->new_stacks;
	sums->new_stacks = g_array_new(FALSE, FALSE, sizeof(struct kept_stack));
	return stacks;
}
