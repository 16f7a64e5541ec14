#include "capture/perf/sample_encode.h"

#include "perfdata/encode.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_RECORD_BYTES = UINT16_MAX / WORD * WORD,
	MAX_FIXED_WORDS = 8,
};

static uint64_t pair_of(int32_t first, int32_t second)
{
	union {
		int32_t halves[2];
		uint64_t word;
	} both = { { first, second } };
	return both.word;
}

static void encode_fixed(uint64_t wanted, const struct sample *sample, GByteArray *out)
{
	const struct {
		uint64_t part, word;
	} parts[] = {
		{ PERF_SAMPLE_IDENTIFIER, sample->id },
		{ PERF_SAMPLE_IP, sample->ip },
		{ PERF_SAMPLE_TID, pair_of(sample->pid, sample->tid) },
		{ PERF_SAMPLE_TIME, sample->time },
		{ PERF_SAMPLE_ADDR, sample->addr },
		{ PERF_SAMPLE_CPU, pair_of(sample->cpu, 0) },
		{ PERF_SAMPLE_PERIOD, sample->period },
		{ PERF_SAMPLE_CALLCHAIN, sample->callchain_length },
	};
	uint64_t words[MAX_FIXED_WORDS];
	size_t count = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (wanted & parts[i].part)
			words[count++] = parts[i].word;
	encode_bytes(out, words, count * WORD);
}

static void encode_stack(struct bytes stack, size_t room, GByteArray *out)
{
	size_t size = MIN(stack.size, room) / WORD * WORD;
	encode_u64(out, size);
	if (size) {
		encode_bytes(out, stack.data, size);
		encode_u64(out, size);
	}
}

void sample_encode(const struct perf_event_attr *attr, const struct sample *sample, GByteArray *out)
{
	struct perf_event_header header = { .type = PERF_RECORD_SAMPLE, .misc = sample->misc };
	guint start = encode_record_begin_with(out, &header, sizeof(header));
	encode_fixed(attr->sample_type, sample, out);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && sample->callchain_length)
		encode_bytes(out, sample->callchain, sample->callchain_length * WORD);

	/* With its length, raw data fills whole words. */
	size_t padding = (WORD - (sample->raw.size + sizeof(uint32_t)) % WORD) % WORD;
	encode_u32(out, (uint32_t)(sample->raw.size + padding));
	encode_bytes(out, sample->raw.data, sample->raw.size);
	encode_zeros(out, padding);

	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		encode_u64(out, sample->registers_abi);
	if (attr->sample_type & PERF_SAMPLE_REGS_USER && sample->registers_abi)
		encode_bytes(out, sample->registers.data, sample->registers.size);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		encode_stack(sample->stack,
			     MAX_RECORD_BYTES - (out->len - start) - (size_t)2 * WORD, out);
	encode_record_end(out, start);
}
