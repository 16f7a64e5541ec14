/* The fields of a sample record, and of the sample id that ends the kernel's other records. */
#pragma once

#include "base/reader.h"
#include "perfdata/format.h"

/* What the attr did not ask for is 0, or -1 for pid, tid and cpu. Pointers are into the record. */
struct sample {
	uint64_t id;
	uint64_t ip;
	uint64_t time;
	uint64_t addr;
	uint64_t period; /* The attr's own, if samples carry none. */
	int32_t pid, tid, cpu;
	uint16_t misc;
	struct bytes read; /* Laid out by the attr's read_format. */
	const uint64_t *callchain;
	size_t callchain_length;
	struct bytes raw;
	const struct perf_branch_entry *branches; /* Newest first. */
	size_t branch_count;
	uint64_t registers_abi;
	struct bytes registers; /* A u64 for each bit of the attr's sample_regs_user. */
	struct bytes stack;	/* The user stack, from its stack pointer up. */
	uint64_t weight;
	uint64_t data_source;
	uint64_t transaction;
	uint64_t physical_address;
	uint64_t cgroup;
	struct bytes interrupted; /* A u64 for each bit of the attr's sample_regs_intr. */
};

/*
 * Decodes a PERF_RECORD_SAMPLE, or the sample id of any other record, which must be aligned to 8
 * bytes. False if the record is too short for what @attr promises.
 */
bool sample_decode(const struct perf_event_attr *attr, const struct perf_event_header *record,
		   struct sample *sample);
/* Turns those same fields of @record round, in place. Raw data and the stack stay as they are. */
void sample_swap(const struct perf_event_attr *attr, struct perf_event_header *record);

/*
 * The id in @record, which tells its event; 0 if it has none. @attr may be that of any event in
 * the recording, as all must keep the id in one place.
 */
uint64_t sample_peek_id(const struct perf_event_attr *attr, const struct perf_event_header *record);
/* The size of the sample id at the end of records that are not samples. */
size_t sample_id_size(const struct perf_event_attr *attr);

/* The value and id of counter @index in sample->read. False past the last, or without ids. */
bool sample_counter(const struct perf_event_attr *attr, const struct sample *sample, size_t index,
		    uint64_t *value, uint64_t *id);
