/* The frames of a sample: those that the kernel walked, then those unwound from its stack copy. */
#pragma once

#include "report/machine.h"

enum {
	STACK_DEPTH_MOST = 1024
};

struct stack {
	unsigned depth;
	struct frame frames[STACK_DEPTH_MOST]; /* Innermost first. */
};

bool event_has_stacks(const struct recorded_event *event);

/* At most @most frames. @arch is the recording's name for its processor, or NULL for this one. */
void stack_resolve(machine *host, const char *arch, const struct thread *thread,
		   const struct recorded_event *event, const struct sample *sample, unsigned most,
		   struct stack *stack);
