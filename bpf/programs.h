/*
 * kp's BPF programs, set up for one session: to aggregate hits, to run a user's filter, or both.
 *
 *   programs_new    after session_new: loads and attaches them; they work while the session runs
 *   programs_take   at each interval, and after session_stop
 *   programs_free   before the probes are removed
 *
 * Only descriptors hold them in the kernel, so nothing stays loaded however kp ends.
 */
#pragma once

#include "bpf/tallies.h"
#include "bpf/user_filter.h"
#include "events/session.h"

typedef struct programs programs;

/* @probes holds struct watched_probe. Without @question and @filter, they only take their steps. */
programs *programs_new(struct session *session, const GPtrArray *probes,
		       const struct tally_question *question, const user_filter *filter,
		       GError **error);
void programs_free(programs *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(programs, programs_free)

/* What was counted since the last call. Without a question, that is only the mishaps. */
tallies *programs_take(programs *loaded, GError **error);
/* Hits, in any task, that the kernel skipped inside another program. Known from Linux 6.7. */
uint64_t programs_skipped_hits(const programs *loaded);
/* The uint64_t id of each stack that has been seen. */
GArray *programs_list_stacks(const programs *loaded);
/* The stack that a FIELD_STACK or FIELD_USER_STACK stands for. */
bool programs_find_stack(const programs *loaded, uint64_t id, struct stack_trace *trace);
