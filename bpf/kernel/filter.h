/* Runs a user's filter, which finds its arguments in kp_hits under the address of its context. */
#pragma once

#include "bpf/kernel/strings.h"

MAP(kp_hits, HASH, sizeof(__u64), sizeof(struct kp_hit), 1);
MAP(user_filter, PROG_ARRAY, sizeof(__u32), sizeof(__u32), 1);

static volatile struct kp_hit blank SEC(".bss");

struct argument_job {
	struct hit_scratch *hit;
	const struct site_settings *site;
	struct kp_hit *prepared;
};

/* A string is read from kp's own copy, so it is the one that kp shows. */
static long prepare_argument(__u32 number, struct argument_job *job)
{
	__u64 index = number;
	barrier_var(index);
	index &= KP_ARGUMENTS_MOST - 1;
	__s64 source = job->site->user_slots[index];
	const struct slot *slot = slot_at(job->hit, source);
	if (source >= 0 && slot->state == DATUM_FAULT)
		note_loss(LOSS_FAILED_READ);
	if (source < 0 || slot->state > DATUM_CUT)
		return 0;
	job->prepared->states[index] = is_string(slot) ? KP_KERNEL_STRING : KP_NUMBER;
	job->prepared->values[index] =
		is_string(slot) ? (__u64)record_at(job->hit, slot->offset) : slot->number;
	return 0;
}

/* A tail call replaces only this function, so its caller gets the filter's answer. */
static __noinline int ask_filter(void *ctx)
{
	bpf_tail_call(ctx, &user_filter, 0);
	/* Not a constant, or the verifier would take it for the only answer. */
	return run_state.is_running;
}

INLINE bool user_filter_keeps(void *ctx, struct hit_scratch *hit, const struct site_settings *site)
{

	void *key = ctx;
	bpf_map_update_elem(&kp_hits, &key, (const void *)&blank, BPF_ANY);
	struct argument_job job = { hit, site, bpf_map_lookup_elem(&kp_hits, &key) };
	if (!job.prepared) {
		note_loss(LOSS_NO_ROOM);
		return false;
	}
	/* The kernel logs a bug of its own if it finds that a loop's function is never called. */
	if (settings.user_argument_count)
		bpf_loop(settings.user_argument_count, prepare_argument, &job, 0);
	bool is_kept = ask_filter(ctx);
	bpf_map_delete_elem(&kp_hits, &key);
	return is_kept;
}
