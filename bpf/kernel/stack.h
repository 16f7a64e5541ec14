/*
 * Keeps each different stack once, under a 64-bit hash of it. The kernel's own stack map has no
 * chains, and so loses stacks long before it is full.
 */
#pragma once

#include "bpf/kernel/hit.h"

/* Too big for the BPF stack. A CPU has several, since a uprobe's program can be preempted. */
struct stack_scratch {
	__u64 is_taken;
	struct stack_trace trace;
};

MAP(stacks, HASH, sizeof(__u64), sizeof(struct stack_trace), 1);
MAP(stack_scratch, PERCPU_ARRAY, sizeof(__u32), sizeof(struct stack_scratch), STACK_SCRATCH_SLOTS);

INLINE struct stack_scratch *take_scratch(void)
{
	for (__u32 i = 0; i < STACK_SCRATCH_SLOTS; i++) {
		__u32 slot = i;
		struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &slot);
		if (scratch && !__sync_lock_test_and_set(&scratch->is_taken, 1))
			return scratch;
	}
	return NULL;
}

INLINE __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* It counts its own failures. */
static __noinline bool keep_stack(void *ctx, bool is_user, __u64 caller, __u64 *id)
{
	struct stack_scratch *scratch = take_scratch();
	if (!scratch) {
		note_loss(LOSS_FAILED_READ);
		return false;
	}
	struct stack_trace *trace = &scratch->trace;
	/* It clears the frames that it does not fill. */
	long bytes = bpf_get_stack(ctx, trace->frames, sizeof(trace->frames),
				   is_user ? BPF_F_USER_STACK : 0);
	trace->count = bytes / sizeof(__u64);
	trace->is_user = is_user;
	trace->pid = is_user ? current_ids() >> 32 : 0;
	trace->caller = caller;

	__u64 hash = mix(mix(1, trace->pid), caller);
	for (int i = 0; i < MAX_STACK_FRAMES; i++)
		hash = mix(hash, trace->frames[i]);
	*id = hash;

	long status = bytes < 0 ? bytes : 0;
	if (!status && !bpf_map_lookup_elem(&stacks, id)) {
		trace->time = bpf_ktime_get_ns();
		status = bpf_map_update_elem(&stacks, id, trace, BPF_NOEXIST);
	}
	__sync_lock_test_and_set(&scratch->is_taken, 0);
	if (!status || status == -EEXIST)
		return true;
	note_loss(status == -E2BIG ? LOSS_STACKS_FULL : LOSS_FAILED_READ);
	return false;
}

/* Puts the id of a stack into each slot that is a key and asks for one. */
INLINE void read_stacks(void *ctx, struct hit_scratch *hit, const struct site_settings *site)
{
	for (int i = 0; i < MAX_KEY_FIELDS && i < settings.key_count; i++) {
		struct slot *slot = &hit->slots[i];
		if (settings.key_fields[i].kind < SLOT_STACK || site->role == HIT_END)
			continue;
		bool is_user = settings.key_fields[i].kind == SLOT_USER_STACK || site->is_user;
		__u64 caller = is_user == site->is_user ? work_value(hit, WORK_CALLER) : 0;
		if (slot->kind >= SLOT_STACK && !keep_stack(ctx, is_user, caller, &slot->number))
			slot->state = DATUM_FAULT;
	}
}
