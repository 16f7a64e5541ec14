/*
 * Runs in the trap of a hardware breakpoint, just after a write, and sends the bytes to kp. Every
 * write is sent, whoever made it, as it holds the old value of the next. capture/watch/history.h
 * tells what becomes of them.
 */
#pragma once

#include "bpf/kernel/output.h"
#include "bpf/kernel/target.h"
#include "bpf/watch_layout.h"

MAP(watches, ARRAY, sizeof(__u32), sizeof(struct watch_state), 1);
MAP(watch_starts, HASH, sizeof(struct watch_start_key), sizeof(struct watch_start), 1);

enum {
	/* In words of the context, which is struct pt_regs, the period, and the address. */
	CONTEXT_CX = 11,
	CONTEXT_DI = 14,
	CONTEXT_ADDRESS = REGISTER_COUNT + 1,
	MAX_STRING_STRIDE = 4096, /* How far a string instruction may go on before it traps. */
};

INLINE long read_either(void *to, __u32 size, __u64 address)
{
	return (__s64)address < 0 ? bpf_probe_read_kernel(to, size, (const void *)address)
				  : bpf_probe_read_user(to, size, (const void *)address);
}

/* REP MOVS and REP STOS trap between two of their rounds, and are then still the next to run. */
INLINE bool is_repeating(void *ctx, __u64 address)
{
	__u8 code[3];
	if (!REGISTER_AT(ctx, CONTEXT_CX) ||
	    REGISTER_AT(ctx, CONTEXT_DI) - address - 1 >= MAX_STRING_STRIDE ||
	    read_either(code, sizeof(code), REGISTER_AT(ctx, REGISTER_IP)) || code[0] != 0xf3)
		return false;
	__u8 operation = (code[1] >> 4 == 4 ? code[2] : code[1]) & ~1;
	return operation == 0xa4 || operation == 0xaa;
}

INLINE void take_start(struct write_record *record)
{
	struct watch_start_key key = { record->memory ? current_ids() >> 32 : 0, record->watch };
	struct watch_start *start = bpf_map_lookup_elem(&watch_starts, &key);
	if (!start || start->address != record->address)
		return;
	record->start = *start;
	start->time = 0;
}

/* Returning 0 spares the kernel a sample of the breakpoint's own event. */
INLINE int on_write(void *ctx, __u32 index)
{
	struct watch_state *state = bpf_map_lookup_elem(&watches, &index);
	if (!state)
		return 0;
	__sync_fetch_and_add(&state->runs, 1);
	__u32 length = state->length;
	struct write_record record;
	if (!run_state.is_running || length > sizeof(record.bytes))
		return 0;
	__builtin_memset(&record, 0, sizeof(record));
	record.watch = index;
	record.address = REGISTER_AT(ctx, CONTEXT_ADDRESS);
	record.sequence = __sync_fetch_and_add(&state->sequence, 1) + 1;
	if (read_either(&record.bytes, length, record.address))
		return 0;
	record.time = bpf_ktime_get_ns();
	record.is_disturbed = *(volatile __u64 *)&state->sequence != record.sequence;

	if (state->mm_offset)
		record.memory = kernel_word(bpf_get_current_task() + state->mm_offset);
	take_start(&record);
	struct site_settings place;
	place.cgroup = state->cgroup;
	record.is_in_target = task_is_watched() && place_is_watched(&place);
	bpf_get_current_comm(record.comm, sizeof(record.comm));
	record.is_repeating = is_repeating(ctx, record.address);
	bpf_perf_event_output(ctx, &outputs, BPF_F_CURRENT_CPU, &record, sizeof(record));
	return 0;
}

/* A new thread inherits a breakpoint with its program, but not with a cookie. */
#define ON_WRITE(index)                                                                            \
	SEC("perf_event")                                                                          \
	int on_write_##index(void *ctx)                                                            \
	{                                                                                          \
		return on_write(ctx, index);                                                       \
	}

ON_WRITE(0)
ON_WRITE(1)
ON_WRITE(2)
ON_WRITE(3)

SEC("syscall")
int peek(struct peek *asked)
{
	__u64 bytes = 0, length = asked->length;
	if (length > sizeof(bytes) ||
	    bpf_probe_read_kernel(&bytes, length, (const void *)asked->address))
		return 1;
	asked->bytes = bytes;
	return 0;
}
