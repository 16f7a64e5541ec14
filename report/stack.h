/* The frames of a sample: those that the kernel walked, then those unwound from its stack copy. */
#pragma once

#include "report/machine.h"

enum {
	STACK_DEPTH_MOST = 1024
};

struct stack_options {
	unsigned depth_most;
	bool hide_inlined; /* Give inlined calls no frames of their own when unwinding. */
};

struct stack {
	unsigned depth;
	struct frame frames[STACK_DEPTH_MOST]; /* Innermost first. */
};

bool event_has_stacks(const struct recorded_event *event);

/* @arch is the recording's name for its processor, or NULL for this one. */
void stack_resolve(machine *host, const char *arch, const struct thread *thread,
		   const struct recorded_event *event, const struct sample *sample,
		   const struct stack_options *options, struct stack *stack);
