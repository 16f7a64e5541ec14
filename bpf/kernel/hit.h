/* Finds the site that was hit, and prepares a struct hit_scratch for the generated code. */
#pragma once

#include "bpf/kernel/common.h"

MAP(sites, ARRAY, sizeof(__u32), sizeof(struct site_settings), 1);
MAP(site_places, HASH, sizeof(struct site_key), sizeof(__u32), 1);
/* Too big for the BPF stack, and not per CPU, since a uprobe's program can be preempted. */
MAP(hits, ARRAY, sizeof(__u32), sizeof(struct hit_scratch), 1);

/*
 * Runs the piece @code of the generated code. It is not static, so the verifier goes through it
 * once, and not again for each way that leads to it.
 */
__noinline int run_generated(struct hit_scratch *hit, __u32 code)
{
	return ((int (*)(struct hit_scratch *, __u32))GENERATED_CODE_MARK)(hit, code);
}

struct fields_job {
	struct hit_scratch *hit;
	const struct site_settings *site;
};

static long run_piece(__u32 number, struct fields_job *job)
{
	__u64 index = number;
	barrier_var(index);
	__u32 code = job->site->fields_code[index & (MAX_FIELD_PIECES - 1)];
	if (code)
		run_generated(job->hit, code);
	return !code;
}

INLINE void run_fields(struct hit_scratch *hit, const struct site_settings *site)
{
	struct fields_job job = { hit, site };
	if (settings.has_long_code)
		bpf_loop(MAX_FIELD_PIECES, run_piece, &job, 0);
	else
		run_generated(hit, site->fields_code[0]);
}

/* The verifier wants a constant offset, and the compiler would compute one. */
#define REGISTER_AT(ctx, index)                                                                    \
	({                                                                                         \
		__u64 word;                                                                        \
		asm volatile("%0 = *(u64 *)(%1 + %2)" : "=r"(word) : "r"(ctx), "i"(8 * (index)));  \
		word;                                                                              \
	})

INLINE const struct site_settings *site_at(__u32 index)
{
	return bpf_map_lookup_elem(&sites, &index);
}

INLINE const struct site_settings *find_place(__u32 cookie, __u64 address)
{
	struct site_key key = { cookie, place_of_address(address) };
	const __u32 *index = bpf_map_lookup_elem(&site_places, &key);
	return index ? site_at(*index) : NULL;
}

INLINE const struct site_settings *find_site(void *ctx, bool has_registers)
{
	__u32 cookie = bpf_get_attach_cookie(ctx);
	if (!has_registers || !(cookie & COOKIE_HAS_PLACES))
		return site_at(cookie >> COOKIE_SITE_SHIFT);
	return find_place(cookie, settings.has_shared_returns && cookie & COOKIE_BY_FUNCTION
					  ? bpf_get_func_ip(ctx)
					  : REGISTER_AT(ctx, REGISTER_IP));
}

struct pool_search {
	__u32 first, count, start;
	__u32 taken;
};

static long try_to_take(__u32 attempt, struct pool_search *search)
{
	__u32 index = search->first + (search->start + attempt) % search->count;
	struct hit_scratch *hit = bpf_map_lookup_elem(&hits, &index);
	if (!hit || __sync_lock_test_and_set(&hit->is_taken, 1))
		return 0;
	search->taken = index;
	return 1;
}

/* From @count of the pool, from @first on. The CPU's own is nearly always free, and needs no loop.
 */
INLINE struct hit_scratch *take_hit(__u32 first, __u32 count)
{
	struct pool_search search = { first, count, bpf_get_smp_processor_id() * HITS_PER_CPU,
				      ~0U };
	__u32 index = first + search.start;
	struct hit_scratch *own = bpf_map_lookup_elem(&hits, &index);
	if (own && !__sync_lock_test_and_set(&own->is_taken, 1))
		return own;
	if (count) /* See bpf/kernel/filter.h. */
		bpf_loop(count, try_to_take, &search, 0);
	return bpf_map_lookup_elem(&hits, &search.taken);
}

INLINE void release_hit(struct hit_scratch *hit)
{
	__sync_lock_test_and_set(&hit->is_taken, 0);
}

INLINE bool wants_input(enum expr_input input)
{
	return settings.inputs >> input & 1;
}

INLINE void set_input(struct hit_scratch *hit, enum expr_input input, __u64 number)
{
	if (wants_input(input)) {
		hit->inputs[input].number = number;
		hit->inputs[input].state = DATUM_READ;
	}
}

/* The kernel drops a test whose result it knows, but not its operands. So they go in groups. */
INLINE void copy_registers(void *ctx, struct hit_scratch *hit)
{
	enum {
		GROUP = 3
	};
	const __u64 used = settings.registers;
#pragma clang loop unroll(full)
	for (int first = 0; first < REGISTER_COUNT; first += GROUP) {
		if (!(used >> first & ((1 << GROUP) - 1)))
			continue;
#pragma clang loop unroll(full)
		for (int i = first; i < first + GROUP && i < REGISTER_COUNT; i++)
			hit->registers[i] = REGISTER_AT(ctx, i);
	}
}

INLINE void describe_moment(void *ctx, struct hit_scratch *hit, bool has_registers)
{
	if (has_registers)
		copy_registers(ctx, hit);
	if (!settings.inputs)
		return;
	if (wants_input(INPUT_PID) || wants_input(INPUT_TID)) {
		__u64 ids = current_ids();
		set_input(hit, INPUT_PID, ids >> 32);
		set_input(hit, INPUT_TID, (__u32)ids);
	}
	if (wants_input(INPUT_COMM))
		bpf_get_current_comm(hit->comm, sizeof(hit->comm));
	set_input(hit, INPUT_COMM, (__u64)hit->comm);
	if (wants_input(INPUT_CPU))
		set_input(hit, INPUT_CPU, bpf_get_smp_processor_id());
	set_input(hit, INPUT_RECORD, (__u64)ctx);
	if (wants_input(INPUT_TASK))
		set_input(hit, INPUT_TASK, bpf_get_current_task());
}

/* 0 if it could not be read. */
INLINE __u64 work_value(const struct hit_scratch *hit, enum work_slot which)
{
	return settings.work >> which & 1 && hit->work[which].state == DATUM_READ
		       ? hit->work[which].number
		       : 0;
}

/* Fills the work slots. Returns whether the site's condition holds. */
INLINE bool run_place(struct hit_scratch *hit, const struct site_settings *site)
{
	if (settings.work)
		run_generated(hit, site->place_code);
	return !(settings.work >> WORK_CONDITION & 1) || work_value(hit, WORK_CONDITION);
}

INLINE struct slot *slot_at(struct hit_scratch *hit, __u64 index)
{
	barrier_var(index);
	return &hit->slots[index & (MAX_TABLE_SLOTS - 1)];
}

/* There is room for a whole string from there on. NULL if @offset is past any record. */
INLINE char *record_at(struct hit_scratch *hit, __u64 offset)
{
	barrier_var(offset);
	if (offset > settings.record_bytes)
		return NULL;
	barrier_var(offset);
	return (char *)&hit->record + offset;
}
