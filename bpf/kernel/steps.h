/*
 * Decides which hits of a site count, by its condition and by its step (code/call_step.h).
 *
 * Each program on an event asks for itself, and changes nothing by that. take_step runs after them
 * all, and moves the call to its next phase. Its answer also decides what perf counts and records.
 */
#pragma once

#include "bpf/kernel/calls.h"

MAP(phases, HASH, sizeof(struct call_key), sizeof(__u8), 1);

INLINE struct call_key phase_key_of(const struct hit *hit)
{
	return make_call_key(hit, hit->site->rule.chain,
			     PAIRED_BY_FRAME | (hit->site->rule.is_go ? PAIRED_BY_GOROUTINE : 0));
}

INLINE enum call_phase read_phase(const struct call_key *key)
{
	const __u8 *phase = bpf_map_lookup_elem(&phases, key);
	return phase ? *phase : PHASE_NONE;
}

/* The verifier does not go back over the paths through a function that is not static. */
__noinline int test_holds(__u32 test, __u64 value)
{
	return bit_test_holds(test, value);
}

INLINE bool condition_holds(const struct hit *hit)
{
	const volatile struct site_rule *rule = &hit->site->rule;
	return !settings.has_tests || !rule->test ||
	       test_holds(rule->test, read_register(hit, rule->reg));
}

/* find_site(), for a hit that counts. */
INLINE bool find_counted_site(struct hit *hit, enum probe_side side)
{
	if (!find_site(hit, side) || !condition_holds(hit))
		return false;
	if (!settings.has_steps || !hit->site->rule.step)
		return true;
	struct call_key key = phase_key_of(hit);
	return call_step_counts(hit->site->rule.step, read_phase(&key));
}

SEC("kprobe")
int take_step(void *ctx)
{
	struct hit hit = { .ctx = ctx };
	if (!find_probe(&hit, SIDES) || !find_site(&hit, SIDES) || !condition_holds(&hit))
		return 0;
	enum call_step step = hit.site->rule.step;
	if (!step)
		return 1;
	struct call_key key = phase_key_of(&hit);
	enum call_phase phase = read_phase(&key);
	__u8 next = call_step_next(step, phase);
	if (next == PHASE_NONE && phase != PHASE_NONE)
		bpf_map_delete_elem(&phases, &key);
	else if (next != phase && bpf_map_update_elem(&phases, &key, &next, BPF_ANY))
		note_mishap(MISHAP_STEPS_FULL);
	return call_step_counts(step, phase) ||
	       (settings.shows_steps && (call_step_is_silent(step) || phase == PHASE_JUMPING));
}
