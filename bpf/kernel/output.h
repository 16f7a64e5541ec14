/* Sends a hit to kp, or only counts it. */
#pragma once

#include "bpf/kernel/hit.h"

/* Through perf, the kernel adds the stack, and orders the hit among the records of tasks. */
MAP(outputs, PERF_EVENT_ARRAY, sizeof(__u32), sizeof(__u32), 1);
/* For a CPU that has come online since, and so has no such event. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} spill SEC(".maps");
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
	__uint(max_entries, 1);
} counts SEC(".maps");

/* What perf's sample would say. */
INLINE void stamp_as_perf_does(struct hit_record *record)
{
	__u64 ids = current_ids();
	record->pid = ids >> 32;
	record->tid = (__u32)ids;
	if (!record->time)
		record->time = bpf_ktime_get_ns();
}

/* perf itself counts what finds its ring full. */
INLINE void send_record(void *ctx, struct hit_scratch *hit)
{
	__u64 size = hit->record.size;
	barrier_var(size);
	if (size > settings.record_bytes)
		return;
	barrier_var(size);
	long status = bpf_perf_event_output(ctx, &outputs, BPF_F_CURRENT_CPU, &hit->record, size);
	if (!status || status == -ENOSPC)
		return;
	stamp_as_perf_does(&hit->record);
	if (bpf_ringbuf_output(&spill, &hit->record, size, 0))
		note_loss(LOSS_NO_ROOM);
}

INLINE void count_hit(const struct hit_scratch *hit, const struct site_settings *site)
{
	__u32 index = hit->record.cpu * settings.counters_per_cpu + site->counter;
	__u64 *count = bpf_map_lookup_elem(&counts, &index);
	if (count)
		__sync_fetch_and_add(count, 1);
}
