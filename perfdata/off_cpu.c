#include "perfdata/off_cpu.h"

#include "perfdata/cursor.h"

/* The raw data is two u32 IDs, and then in u64: the time, a count, the chain, and a cgroup. */
bool off_cpu_is_whole(const struct sample *sample, bool is_big_endian)
{
	struct cursor raw = { reader_start(sample->raw, 2 * sizeof(uint64_t)), is_big_endian };
	uint64_t count = cursor_u64(&raw);
	return count < reader_left(&raw.reader) / sizeof(uint64_t);
}

void off_cpu_unpack(struct sample *sample, bool is_big_endian, GArray *chain)
{
	struct cursor raw = { reader_start(sample->raw, 0), is_big_endian };
	sample->pid = (int32_t)cursor_u32(&raw);
	sample->tid = (int32_t)cursor_u32(&raw);
	sample->period = cursor_u64(&raw);
	g_array_set_size(chain, 0);
	for (uint64_t left = cursor_u64(&raw); left && !raw.reader.failed; left--)
		g_array_append_val(chain, (uint64_t){ cursor_u64(&raw) });
	sample->cgroup = cursor_u64(&raw);

	sample->callchain = (const uint64_t *)chain->data;
	sample->callchain_length = chain->len;
	/* The chain starts with PERF_CONTEXT_USER. */
	sample->ip = chain->len > 1 ? sample->callchain[1] : 0;
	sample->misc = PERF_RECORD_MISC_USER;
	sample->raw = (struct bytes){ 0 };
}
