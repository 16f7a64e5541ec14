/*
 * Runs a user's filter. The programs of an event run in the order in which they were attached:
 * prepare_* reads the arguments into kp_hits, run_filter calls the filter, and an aggregating
 * program may follow. They are apart since only a program that never sleeps may make a tail call.
 */
#pragma once

#include "bpf/kernel/steps.h"
#include "bpf/kernel/target.h"

MAP(kp_hits, HASH, sizeof(__u64), sizeof(struct kp_hit), 1);
MAP(user_filter, PROG_ARRAY, sizeof(__u32), sizeof(__u32), 1);

INLINE enum kp_state prepare_argument(const struct hit *hit, const volatile struct reading *reading,
				      __u64 *value)
{
	if (reading->base <= READING_ABSENT)
		return KP_MISSING;
	if (reading->end == READING_COMM)
		return KP_OWN_STRING;
	if (!carry_out(hit, reading, value)) {
		note_mishap(MISHAP_FAILED_READ);
		return KP_MISSING;
	}
	if (reading->end != READING_STRING)
		return KP_NUMBER;
	/* The filter cannot wait for a page, so the string's start is read here. */
	char start[64];
	if (!read_string(hit, start, sizeof(start), *value)) {
		note_mishap(MISHAP_FAILED_READ);
		return KP_MISSING;
	}
	return is_kernel_memory(hit, *value) ? KP_KERNEL_STRING : KP_USER_STRING;
}

INLINE int prepare(void *ctx, bool may_sleep)
{
	struct hit hit = { .ctx = ctx, .may_sleep = may_sleep };
	if (!run_state.is_running || !task_is_watched() || !find_probe(&hit, SIDES) ||
	    (hit.probe->filter_role != FILTER_DECIDES_ANYWHERE && !place_is_watched(hit.probe)) ||
	    !find_counted_site(&hit, SIDES))
		return 0;

	struct kp_hit blank = { 0 };
	bpf_get_current_comm(blank.text, sizeof(blank.text));
	bpf_map_update_elem(&kp_hits, &ctx, &blank, BPF_ANY);
	/* Filled in place: the verifier does not follow values in a map, and so is quick. */
	struct kp_hit *prepared = bpf_map_lookup_elem(&kp_hits, &ctx);
	if (!prepared) {
		note_mishap(MISHAP_MAP_FULL);
		return 0;
	}
#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < KP_ARGUMENTS_MOST && i < settings.filter_count; i++)
		prepared->states[i] =
			prepare_argument(&hit, &hit.site->filter[i], &prepared->values[i]);
	return 1;
}

SEC("kprobe")
int prepare_kernel(void *ctx)
{
	return prepare(ctx, false);
}

SEC("uprobe.s")
int prepare_user(void *ctx)
{
	return prepare(ctx, true);
}

/* A tail call replaces only this function, so its caller gets the filter's answer. */
static __noinline int ask_filter(void *ctx)
{
	bpf_tail_call(ctx, &user_filter, 0);
	/* Not a constant, or the verifier would take it for the only answer. */
	return run_state.is_running;
}

/* Without a question, `calls` holds only the start of an observation. */
INLINE void remember_verdict(void *ctx, bool is_kept)
{
	struct hit hit = { .ctx = ctx };
	if (!find_probe(&hit, SIDES) || hit.probe->filter_role != FILTER_DECIDES_CALL ||
	    !run_state.is_running || !task_is_watched() || !find_counted_site(&hit, SIDES))
		return;
	__u64 head[__builtin_offsetof(struct observation, key) / sizeof(__u64)] = { 0 };
	struct observation *call = (struct observation *)head;
	call->state = is_kept ? CALL_TIMED : CALL_IGNORED;
	struct call_key key = call_key_of(&hit);
	open_call(&key, call);
}

SEC("kprobe")
int run_filter(void *ctx)
{
	void *key = ctx;
	bool is_prepared = bpf_map_lookup_elem(&kp_hits, &key);
	bool is_kept = is_prepared && ask_filter(ctx);
	if (is_prepared && (!is_kept || !settings.aggregates))
		bpf_map_delete_elem(&kp_hits, &key);
	if (!settings.aggregates)
		remember_verdict(ctx, is_kept);
	return is_kept;
}

SEC("kprobe")
int follow_filter(void *ctx)
{
	struct hit hit = { .ctx = ctx };
	if (!task_is_watched() || !find_probe(&hit, SIDES) || !find_counted_site(&hit, SIDES))
		return 0;
	struct call_key key = call_key_of(&hit);
	struct observation *call = bpf_map_lookup_elem(&calls, &key);
	if (!call)
		return 0;
	bool is_kept = call->state == CALL_TIMED;
	close_call(&key, call);
	return is_kept;
}

/* For the program after run_filter, which must ask at every hit. */
INLINE bool filter_has_kept(const struct hit *hit)
{
	void *key = hit->ctx;
	return !hit->probe->filter_role || !bpf_map_delete_elem(&kp_hits, &key);
}
