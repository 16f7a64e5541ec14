#include "perfdata/sample.h"

enum {
	WORD = sizeof(uint64_t),
	BRANCH_WORDS = 3,
	BRANCH_COUNTERS = 1 << 19, /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
};

/* One walk over the layout serves both decoding and swapping. */
struct walk {
	struct reader reader;
	uint64_t wanted;
	bool swap;
};

/* Copies the next @size bytes to @value. Returns where they were, or NULL past the end. */
static inline void *take(struct walk *walk, void *value, size_t size)
{
	const uint8_t *at = walk->reader.at;
	if (G_UNLIKELY(reader_left(&walk->reader) < size)) {
		reader_fail(&walk->reader);
		return NULL;
	}
	memcpy(value, at, size);
	walk->reader.at += size;
	return (void *)at;
}

static inline uint64_t take64(struct walk *walk)
{
	uint64_t value = 0;
	void *at = take(walk, &value, sizeof(value));
	if (G_UNLIKELY(walk->swap) && at) {
		value = GUINT64_SWAP_LE_BE(value);
		memcpy(at, &value, sizeof(value));
	}
	return value;
}

static inline uint32_t take32(struct walk *walk)
{
	uint32_t value = 0;
	void *at = take(walk, &value, sizeof(value));
	if (G_UNLIKELY(walk->swap) && at) {
		value = GUINT32_SWAP_LE_BE(value);
		memcpy(at, &value, sizeof(value));
	}
	return value;
}

static inline uint64_t take_if(struct walk *walk, uint64_t field)
{
	return walk->wanted & field ? take64(walk) : 0;
}

static struct bytes take_words(struct walk *walk, uint64_t count, size_t words_each)
{
	if (count > UINT16_MAX) {
		reader_fail(&walk->reader);
		return (struct bytes){ 0 };
	}
	struct walk again = *walk;
	struct bytes bytes = reader_bytes(&walk->reader, count * words_each * WORD);
	for (size_t i = 0; walk->swap && i < bytes.size / WORD; i++)
		take64(&again);
	return bytes;
}

static inline size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static size_t counter_words(const struct perf_event_attr *attr)
{
	return 1 + count_bits(attr->read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static size_t time_words(const struct perf_event_attr *attr)
{
	return count_bits(attr->read_format &
			  (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static struct bytes take_read(struct walk *walk, const struct perf_event_attr *attr)
{
	const uint8_t *start = walk->reader.at;
	uint64_t count = attr->read_format & PERF_FORMAT_GROUP ? take64(walk) : 1;
	take_words(walk, time_words(attr), 1);
	take_words(walk, count, counter_words(attr));
	return (struct bytes){ start, (size_t)(walk->reader.at - start) };
}

static void take_branches(struct walk *walk, const struct perf_event_attr *attr,
			  struct sample *sample)
{
	uint64_t count = take64(walk);
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		take64(walk);
	struct bytes branches = take_words(walk, count, BRANCH_WORDS);
	sample->branches = (const struct perf_branch_entry *)branches.data;
	sample->branch_count = branches.size / sizeof(*sample->branches);
	if (attr->branch_sample_type & BRANCH_COUNTERS)
		take_words(walk, count, 1);
}

static struct bytes take_stack(struct walk *walk)
{
	uint64_t room = take64(walk);
	if (!room)
		return (struct bytes){ 0 };
	struct bytes stack = reader_bytes(&walk->reader, room);
	uint64_t used = take64(walk);
	stack.size = MIN(stack.size, used);
	return stack;
}

static inline void take_task(struct walk *walk, struct sample *sample)
{
	if (walk->wanted & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)take32(walk);
		sample->tid = (int32_t)take32(walk);
	}
	sample->time = take_if(walk, PERF_SAMPLE_TIME);
}

static inline void take_id_and_cpu(struct walk *walk, struct sample *sample)
{
	if (walk->wanted & PERF_SAMPLE_ID)
		sample->id = take64(walk);
	take_if(walk, PERF_SAMPLE_STREAM_ID);
	if (walk->wanted & PERF_SAMPLE_CPU) {
		sample->cpu = (int32_t)take32(walk);
		take32(walk);
	}
}

static void take_rare_fields(struct walk *walk, const struct perf_event_attr *attr,
			     struct sample *sample)
{
	if (walk->wanted & PERF_SAMPLE_BRANCH_STACK)
		take_branches(walk, attr, sample);
	sample->registers_abi = take_if(walk, PERF_SAMPLE_REGS_USER);
	if (sample->registers_abi)
		sample->registers = take_words(walk, count_bits(attr->sample_regs_user), 1);
	if (walk->wanted & PERF_SAMPLE_STACK_USER)
		sample->stack = take_stack(walk);
	sample->weight = take_if(walk, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
	if (walk->wanted & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->weight &= UINT32_MAX;
	sample->data_source = take_if(walk, PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_if(walk, PERF_SAMPLE_TRANSACTION);
	if (take_if(walk, PERF_SAMPLE_REGS_INTR))
		sample->interrupted = take_words(walk, count_bits(attr->sample_regs_intr), 1);
	sample->physical_address = take_if(walk, PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_if(walk, PERF_SAMPLE_CGROUP);
}

static void take_sample(struct walk *walk, const struct perf_event_attr *attr,
			struct sample *sample)
{
	sample->id = take_if(walk, PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(walk, PERF_SAMPLE_IP);
	take_task(walk, sample);
	sample->addr = take_if(walk, PERF_SAMPLE_ADDR);
	take_id_and_cpu(walk, sample);
	sample->period = walk->wanted & PERF_SAMPLE_PERIOD ? take64(walk) : attr->sample_period;
	sample->read =
		walk->wanted & PERF_SAMPLE_READ ? take_read(walk, attr) : (struct bytes){ 0 };
	struct bytes chain = { 0 };
	if (walk->wanted & PERF_SAMPLE_CALLCHAIN)
		chain = take_words(walk, take64(walk), 1);
	sample->callchain = (const uint64_t *)chain.data;
	sample->callchain_length = chain.size / WORD;
	sample->raw = walk->wanted & PERF_SAMPLE_RAW ? reader_bytes(&walk->reader, take32(walk))
						     : (struct bytes){ 0 };
	sample->branches = NULL;
	sample->branch_count = 0;
	sample->registers = sample->stack = (struct bytes){ 0 };
	sample->registers_abi = sample->weight = sample->data_source = 0;
	sample->transaction = sample->physical_address = sample->cgroup = 0;
	if (walk->wanted & ~(uint64_t)(PERF_SAMPLE_IDENTIFIER | (PERF_SAMPLE_BRANCH_STACK - 1)))
		take_rare_fields(walk, attr, sample);
}

size_t sample_id_size(const struct perf_event_attr *attr)
{
	const uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	return attr->sample_id_all ? WORD * count_bits(attr->sample_type & fields) : 0;
}

static bool walk_record(const struct perf_event_attr *attr, const struct perf_event_header *record,
			uint64_t wanted, struct sample *sample, bool swap)
{
	struct bytes bytes = { (const uint8_t *)record, record->size };
	struct walk walk = { reader_start(bytes, sizeof(*record)), wanted, swap };
	if (record->type == PERF_RECORD_SAMPLE) {
		/* Each member is set by itself: clearing them all first took as long as the rest.
		 */
		sample->pid = sample->tid = sample->cpu = -1;
		sample->misc = record->misc;
		take_sample(&walk, attr, sample);
		return !walk.reader.failed;
	}
	*sample = (struct sample){ .pid = -1, .tid = -1, .cpu = -1, .misc = record->misc };
	if (attr->sample_id_all && record->type < PERF_RECORD_USER_FIRST) {
		reader_skip(&walk.reader, reader_left(&walk.reader) - sample_id_size(attr));
		take_task(&walk, sample);
		take_id_and_cpu(&walk, sample);
		if (walk.wanted & PERF_SAMPLE_IDENTIFIER)
			sample->id = take64(&walk);
	}
	return !walk.reader.failed;
}

__attribute__((flatten, noinline)) static bool decode_any(const struct perf_event_attr *attr,
							  const struct perf_event_header *record,
							  struct sample *sample)
{
	return walk_record(attr, record, attr->sample_type, sample, false);
}

/* Inlined whole, so that the walk stays in registers and the swapping drops out. */
__attribute__((flatten)) bool sample_decode(const struct perf_event_attr *attr,
					    const struct perf_event_header *record,
					    struct sample *sample)
{
	/* Nearly all samples have one of a few layouts, for which most tests drop out too. */
	const uint64_t usual = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	const uint64_t optional = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |
				  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	if (G_LIKELY(record->type == PERF_RECORD_SAMPLE && record->size >= sizeof(*record) &&
		     (attr->sample_type & ~optional) == usual))
		return walk_record(attr, record, usual | (attr->sample_type & optional), sample,
				   false);
	return decode_any(attr, record, sample);
}

void sample_swap(const struct perf_event_attr *attr, struct perf_event_header *record)
{
	struct sample sample;
	walk_record(attr, record, attr->sample_type, &sample, true);
}

uint64_t sample_peek_id(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = attr->sample_type;
	bool at_edge = type & PERF_SAMPLE_IDENTIFIER;
	size_t words = record->size / WORD;
	size_t index = 0;
	if (!at_edge && !(type & PERF_SAMPLE_ID))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		index = 1 + (at_edge ? 0 : count_bits(type & before));
	else if (attr->sample_id_all && record->type < PERF_RECORD_USER_FIRST)
		index = words - 1 - (at_edge ? 0 : count_bits(type & after));
	return index && index < words ? ((const uint64_t *)record)[index] : 0;
}

bool sample_counter(const struct perf_event_attr *attr, const struct sample *sample, size_t index,
		    uint64_t *value, uint64_t *id)
{
	/* The times come before a group's counters, but between a lone value and its id. */
	bool group = attr->read_format & PERF_FORMAT_GROUP;
	size_t value_at = group ? 1 + time_words(attr) + index * counter_words(attr) : 0;
	size_t id_at = value_at + 1 + (group ? 0 : time_words(attr));
	if (!(attr->read_format & PERF_FORMAT_ID) || (index && !group) ||
	    id_at >= sample->read.size / WORD)
		return false;
	memcpy(value, sample->read.data + value_at * WORD, WORD);
	memcpy(id, sample->read.data + id_at * WORD, WORD);
	return true;
}
