/*
 * What is kept from one hit for a later one: open calls, the phases of followed calls, the
 * registers at a function's entry, and hits that wait for a string.
 *
 * This is the twin of capture/calls.h. A function's entry and return are paired by stack frame,
 * which holds up under recursion, longjmp, exceptions and missed returns. Any two other probes are
 * paired last in, first out in each thread or goroutine. So are the calls in one frame, which tail
 * calls make.
 */
#pragma once

#include "bpf/kernel/hit.h"
#include "code/call_step.h"

enum {
	MAX_INLINE_COPY_BYTES = 160
};

MAP(calls, HASH, sizeof(struct open_call_key), sizeof(struct hit_record), 1);
MAP(phases, HASH, sizeof(struct open_call_key), sizeof(__u8), 1);
/* No probe sees the function return, so old entries are left to be pushed out. */
MAP(entry_registers, LRU_HASH, sizeof(struct open_call_key), sizeof(struct entry_state), 1);
MAP(waiting, HASH, sizeof(struct open_call_key), sizeof(struct hit_record), 1);
/* When each process last began a new program. */
MAP(execs, LRU_HASH, sizeof(__u32), sizeof(__u64), 1);

INLINE __u32 current_process(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

INLINE struct open_call_key thread_key(__u32 table)
{
	struct open_call_key key = { .owner = bpf_get_current_pid_tgid(), .table = table };
	/* Every CPU's idle task has the id 0. */
	if (!key.owner)
		key.owner = bpf_get_current_task();
	return key;
}

INLINE struct open_call_key call_key(const struct hit_scratch *hit,
				     const struct site_settings *site, __u32 table)
{
	struct open_call_key key = thread_key(table);
	key.frame = work_value(hit, WORK_FRAME);
	if (site->has_owner) {
		key.owner = work_value(hit, WORK_OWNER);
		key.process = current_process();
	}
	return key;
}

/* Levels are reused, so that calls which never end cannot fill the map from one thread. */
INLINE __u32 level_for(const struct open_call_key *key, __u32 depth)
{
	return 1 + (depth & (key->frame ? MAX_TAIL_CALLS - 1 : MAX_NESTING - 1));
}

INLINE void copy_record(struct hit_record *to, const struct hit_record *from)
{
	/* Without strings, a call of the helper costs more than the copy. */
	const __u32 most = settings.kept_bytes;
	if (most <= MAX_INLINE_COPY_BYTES && !(most % sizeof(__u64))) {
		for (__u64 at = 0; at < MAX_INLINE_COPY_BYTES && at < most; at += sizeof(__u64))
			*(volatile __u64 *)((char *)to + at) =
				*(const __u64 *)((const char *)from + at);
		return;
	}
	__u64 size = from->size;
	barrier_var(size);
	if (size <= settings.kept_bytes) {
		barrier_var(size);
		bpf_probe_read_kernel(to, size, from);
	}
}

INLINE bool open_call(struct open_call_key *key, struct hit_record *call)
{
	if (!bpf_map_update_elem(&calls, key, call, BPF_NOEXIST))
		return true;
	struct hit_record *top = bpf_map_lookup_elem(&calls, key);
	if (top) {
		key->level = level_for(key, top->depth);
		if (bpf_map_update_elem(&calls, key, top, BPF_ANY) && top->call_state == CALL_KEPT)
			note_loss(LOSS_CALLS_FULL);
		call->depth = top->depth + 1;
		copy_record(top, call);
		return true;
	}
	if (call->call_state == CALL_KEPT)
		note_loss(LOSS_CALLS_FULL);
	return false;
}

/* Moves the innermost open call of @key into @call. False if there is none. */
INLINE bool close_call(struct open_call_key *key, struct hit_record *call)
{
	struct hit_record *top = bpf_map_lookup_elem(&calls, key);
	if (!top)
		return false;
	copy_record(call, top);
	if (!top->depth) {
		bpf_map_delete_elem(&calls, key);
		return true;
	}
	__u32 depth = top->depth - 1;
	key->level = level_for(key, depth);
	const struct hit_record *below = bpf_map_lookup_elem(&calls, key);
	if (below && below->depth == depth) {
		copy_record(top, below);
		bpf_map_delete_elem(&calls, key);
	} else {
		top->depth = depth;
		top->call_state = CALL_LOST;
	}
	return true;
}

/* Moves the call to its next phase, and says whether this hit counts. */
INLINE bool take_step(const struct hit_scratch *hit, const struct site_settings *site)
{
	if (!settings.has_steps || !site->step)
		return true;
	struct open_call_key key = call_key(hit, site, site->chain);
	const __u8 *known = bpf_map_lookup_elem(&phases, &key);
	enum call_phase phase = known ? *known : PHASE_NONE;
	__u8 next = call_step_next(site->step, phase);
	if (next == PHASE_NONE && phase != PHASE_NONE)
		bpf_map_delete_elem(&phases, &key);
	else if (next != phase && bpf_map_update_elem(&phases, &key, &next, BPF_ANY))
		note_loss(LOSS_STEPS_FULL);
	return call_step_counts(site->step, phase);
}

/* Not by thread: a fiber may go on in another, and no two stacks of a process share an address. */
INLINE struct open_call_key entry_key(const struct hit_scratch *hit,
				      const struct site_settings *site)
{
	return (struct open_call_key){ .owner = site->function,
				       .frame = work_value(hit, WORK_ENTRY_FRAME),
				       .process = site->is_user ? current_process() : 0,
				       .table = site->table };
}

INLINE void save_entry_registers(struct hit_scratch *hit, const struct site_settings *site)
{
	struct open_call_key key = entry_key(hit, site);
	bpf_probe_read_kernel(hit->entry.registers, sizeof(hit->registers), hit->registers);
	run_fields(hit, site);
	/* Those of an earlier call must not pass for this one's. */
	if (bpf_map_update_elem(&entry_registers, &key, &hit->entry, BPF_ANY))
		bpf_map_delete_elem(&entry_registers, &key);
}

INLINE void recall_entry_registers(struct hit_scratch *hit, const struct site_settings *site)
{
	if (!settings.has_entry_values || !site->needs_entry_registers)
		return;
	struct open_call_key key = entry_key(hit, site);
	const struct entry_state *saved = bpf_map_lookup_elem(&entry_registers, &key);
	hit->has_entry_registers =
		saved && !bpf_probe_read_kernel(&hit->entry, sizeof(hit->entry), saved);
}

/* One hit of a table can wait in each thread. */
INLINE bool start_waiting(struct hit_scratch *hit, const struct site_settings *site)
{
	struct open_call_key key = thread_key(site->table);
	return !bpf_map_update_elem(&waiting, &key, &hit->record, BPF_NOEXIST);
}

INLINE bool stop_waiting(struct hit_scratch *hit, const struct site_settings *site)
{
	struct open_call_key key = thread_key(site->table);
	const struct hit_record *record = bpf_map_lookup_elem(&waiting, &key);
	if (!record)
		return false;
	copy_record(&hit->record, record);
	bpf_map_delete_elem(&waiting, &key);
	return true;
}

INLINE void note_exec(void)
{
	__u32 process = current_process();
	__u64 now = bpf_ktime_get_ns();
	if (settings.watches_execs)
		bpf_map_update_elem(&execs, &process, &now, BPF_ANY);
}

/* After an exec, the same address holds something else. */
INLINE bool has_same_memory(__u64 since)
{
	__u32 process = current_process();
	const __u64 *last = bpf_map_lookup_elem(&execs, &process);
	return settings.watches_execs && (!last || *last < since);
}
