/*
 * kp's BPF programs, set up for one session.
 *
 *   programs_new    after session_new: loads and attaches them; they work while the session runs
 *   ...             hits come through the output event, or are read as counts or tallies
 *   programs_free   before the probes are removed
 *
 * Only descriptors hold them in the kernel, so nothing stays loaded however kp ends.
 */
#pragma once

#include "bpf/request.h"
#include "events/session.h"

typedef struct programs programs;

programs *programs_new(struct session *session, const struct program_request *request,
		       GError **error);
void programs_free(programs *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(programs, programs_free)

/*
 * A descriptor of the trace event @event, or -1. It is on kp itself and waits for an exec, so it
 * counts nothing and plants no breakpoint in a program. It does arm kprobes.
 */
int programs_open_idle(const struct event *event);

/* What was counted since the last call. Without SINK_TALLY, that is only the losses. */
tallies *programs_take(programs *loaded, GError **error);
/* Hits, in any task, that the kernel skipped inside another program or had no room to follow. Known
 * from Linux 6.7. */
uint64_t programs_skipped_hits(const programs *loaded);

/* For SINK_COUNT: the hits so far of counter_of() on @cpu, or with -1 on all. */
uint64_t programs_read_count(const programs *loaded, unsigned counter, int cpu);

/* For SINK_OUTPUT. Each record is valid during the call. */
typedef void (*hit_record_consumer)(void *context, struct bytes record);
/* Hands over the hits of CPUs that have no output event. */
void programs_drain_spill(programs *loaded, hit_record_consumer consume, void *context);
/* At the end: hands over the hits that still wait for a string. They have passed no filter. */
void programs_drain_waiting(programs *loaded, hit_record_consumer consume, void *context);

/* The uint64_t id of each stack that has been seen. */
GArray *programs_list_stacks(const programs *loaded);
/* The stack that a VALUE_STACK stands for. */
bool programs_find_stack(const programs *loaded, uint64_t id, struct stack_trace *trace);
