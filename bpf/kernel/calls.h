/*
 * Pairs each end with its beginning.
 *
 * A function's entry and return are paired by stack frame, which holds up under recursion, longjmp,
 * exceptions and missed returns. Any two other probes are paired last in, first out in each thread
 * or goroutine. So are the calls in one frame, which tail calls make.
 */
#pragma once

#include "bpf/kernel/read.h"

MAP(calls, HASH, sizeof(struct call_key), sizeof(struct observation), 1);

INLINE struct call_key make_call_key(const struct hit *hit, __u32 table, __u8 pairing)
{
	struct call_key key = { .thread = bpf_get_current_pid_tgid(), .table = table };
	/* Every CPU's idle task has the id 0. */
	if (!key.thread)
		key.thread = bpf_get_current_task();
	if (pairing & PAIRED_BY_FRAME)
		key.frame = read_register(hit, hit->site->frame.reg) + hit->site->frame.offset;
	if (pairing & PAIRED_BY_GOROUTINE) {
		key.thread = REGISTER_AT(hit->ctx, REGISTER_GOROUTINE);
		if (pairing & PAIRED_BY_THREAD_LOCAL) {
			__u64 base =
				kernel_word(bpf_get_current_task() + settings.offsets.task_thread +
					    settings.offsets.thread_fs_base);
			read_memory(hit, &key.thread, sizeof(key.thread), base - sizeof(__u64));
		}
		key.process = bpf_get_current_pid_tgid() >> 32;
		/* A goroutine starts with the bounds of its stack. */
		__u64 stack_end = 0;
		read_memory(hit, &stack_end, sizeof(stack_end), key.thread + sizeof(__u64));
		key.frame = key.frame ? stack_end - key.frame : 0;
	}
	return key;
}

INLINE struct call_key call_key_of(const struct hit *hit)
{
	return make_call_key(hit, hit->probe->table, hit->probe->pairing);
}

/* Levels are reused, so that calls which never end cannot fill the map from one thread. */
INLINE __u32 level_for(const struct call_key *key, __u32 depth)
{
	return 1 + (depth & (key->frame ? TAIL_CALLS_MOST - 1 : NESTING_MOST - 1));
}

INLINE void copy_call(struct observation *to, const struct observation *from)
{
	__u32 bytes = settings.key_bytes;
	if (bytes <= sizeof(to->key))
		bpf_probe_read_kernel(to, offsetof(struct observation, key) + bytes, from);
}

INLINE bool open_call(struct call_key *key, struct observation *call)
{
	struct observation *top = bpf_map_lookup_elem(&calls, key);
	if (top) {
		key->level = level_for(key, top->depth);
		if (bpf_map_update_elem(&calls, key, top, BPF_ANY) && top->state == CALL_TIMED)
			note_mishap(MISHAP_CALLS_FULL);
		call->depth = top->depth + 1;
		copy_call(top, call);
		return true;
	}
	if (!bpf_map_update_elem(&calls, key, call, BPF_NOEXIST))
		return true;
	if (call->state == CALL_TIMED)
		note_mishap(MISHAP_CALLS_FULL);
	return false;
}

INLINE void close_call(struct call_key *key, struct observation *top)
{
	if (!top->depth) {
		bpf_map_delete_elem(&calls, key);
		return;
	}
	__u32 depth = top->depth - 1;
	key->level = level_for(key, depth);
	const struct observation *below = bpf_map_lookup_elem(&calls, key);
	if (below && below->depth == depth) {
		copy_call(top, below);
		bpf_map_delete_elem(&calls, key);
	} else {
		top->depth = depth;
		top->state = CALL_LOST;
	}
}
