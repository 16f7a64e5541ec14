/* kp's BPF programs. Those here count and time hits; they run only on kp's own probes. */
#include "bpf/kernel/calls.h"
#include "bpf/kernel/filter.h"
#include "bpf/kernel/stack.h"
#include "bpf/kernel/tally.h"

/* The kernel lets a program read memory only if it says this. */
char LICENSE[] SEC("license") = "GPL";

enum {
	FEW_FIELDS = 2
};

INLINE bool read_argument(const struct hit *hit, const volatile struct reading *reading, char *to,
			  __u32 size)
{
	if (size == sizeof(__u64))
		return carry_out(hit, reading, (__u64 *)to);
	if (reading->end == READING_COMM)
		return !bpf_get_current_comm(to, size);
	__u64 address;
	return carry_out(hit, reading, &address) && read_string(hit, to, size, address);
}

INLINE bool read_field(const struct hit *hit, __u32 index, char *to, __u32 size)
{
	__u64 *number = (__u64 *)to;
	switch (settings.fields[index].source) {
	case FIELD_COMM:
		return !bpf_get_current_comm(to, COMM_BYTES);
	case FIELD_PID:
		*number = current_ids() >> 32;
		return true;
	case FIELD_TID:
		*number = (__u32)current_ids();
		return true;
	case FIELD_CPU:
		*number = bpf_get_smp_processor_id();
		return true;
	case FIELD_STACK:
		return read_stack(hit, hit->probe->is_user, number);
	case FIELD_USER_STACK:
		return read_stack(hit, true, number);
	default:
		return read_argument(hit, &hit->site->fields[index], to, size);
	}
}

INLINE void observe(const struct hit *hit, struct observation *seen)
{
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < FIELDS_MOST && i < settings.field_count; i++) {
		__u8 base = hit->site->fields[i].base;
		char *to = (char *)seen + settings.fields[i].offset;
		if (base == READING_ABSENT) {
			seen->key.absent |= 1 << i;
		} else if (base != READING_ELSEWHERE &&
			   !read_field(hit, i, to, settings.fields[i].size)) {
			*(__u64 *)to = 0;
			seen->key.failed |= 1 << i;
			if (settings.fields[i].source < FIELD_STACK)
				note_mishap(MISHAP_FAILED_READ);
		}
		/*
		 * The verifier would follow each combination of how the fields came out. After a
		 * helper has written one, it knows nothing of it, and the paths join again.
		 */
		if (!hit->is_lone && settings.field_count > FEW_FIELDS)
			bpf_probe_read_kernel(to, settings.fields[i].size, to);
	}
}

/* A tail call is not yet the function's return, so it neither begins nor ends a time. */
INLINE bool has_its_time(const struct hit *hit)
{
	if (settings.measure != MEASURE_DURATION || !hit->site->rule.is_tail_call)
		return true;
	note_mishap(MISHAP_TAIL_CALL);
	return false;
}

/* Returning 0 spares the kernel the work of a perf sample. */
INLINE int begin(void *ctx, bool may_sleep)
{
	struct hit hit = { .ctx = ctx, .may_sleep = may_sleep };
	if (!find_probe(&hit, SIDE_BEGIN))
		return 0;
	bool is_wanted = filter_has_kept(&hit);
	if (!run_state.is_running || !task_is_watched())
		return 0;
	is_wanted = is_wanted && place_is_watched(hit.probe);
	bool is_paired = settings.has_pairs && hit.probe->pairing;
	if (!(is_wanted || is_paired) || !find_counted_site(&hit, SIDE_BEGIN))
		return 0;
	is_wanted = is_wanted && has_its_time(&hit);

	struct observation seen = { .state = is_wanted ? CALL_TIMED : CALL_IGNORED };
	seen.key.table = hit.probe->table;
	if (is_wanted)
		observe(&hit, &seen);
	if (!is_paired)
		return add_observation(&seen);

	struct call_key key = call_key_of(&hit);
	if (settings.measure == MEASURE_DURATION)
		seen.value = bpf_ktime_get_ns();
	if (open_call(&key, &seen) && is_wanted)
		__sync_fetch_and_add(&own_shard()->open_calls, 1);
	return 0;
}

/* The CPU and cgroup that count are those at the beginning. */
INLINE int end(void *ctx, bool may_sleep)
{
	struct hit hit = { .ctx = ctx, .may_sleep = may_sleep };
	if (!find_probe(&hit, SIDE_END))
		return 0;
	bool is_wanted = filter_has_kept(&hit);
	if (!run_state.is_running || !task_is_watched())
		return 0;
	__u64 now = bpf_ktime_get_ns();
	if (!find_counted_site(&hit, SIDE_END))
		return 0;
	struct call_key key = call_key_of(&hit);
	struct observation *call = bpf_map_lookup_elem(&calls, &key);
	if ((!call || call->state == CALL_LOST) && place_is_watched(hit.probe))
		note_mishap(MISHAP_UNMATCHED_END);
	if (!call)
		return 0;
	if (call->state == CALL_TIMED)
		__sync_fetch_and_add(&own_shard()->open_calls, -1);
	if (call->state == CALL_TIMED && is_wanted && has_its_time(&hit)) {
		if (settings.measure == MEASURE_DURATION)
			call->value = now - call->value;
		observe(&hit, call);
		add_observation(call);
	}
	close_call(&key, call);
	return 0;
}

SEC("kprobe")
int begin_kernel(void *ctx)
{
	return begin(ctx, false);
}

SEC("uprobe.s")
int begin_user(void *ctx)
{
	return begin(ctx, true);
}

SEC("kprobe")
int end_kernel(void *ctx)
{
	return end(ctx, false);
}

SEC("uprobe.s")
int end_user(void *ctx)
{
	return end(ctx, true);
}
