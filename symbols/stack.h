/*
 * The frames of a sample: those that the kernel walked, then those unwound from its stack copy or
 * kept by the processor (LBR).
 */
#pragma once

#include "symbols/machine.h"

enum {
	STACK_DEPTH_MOST = 1024
};

/* In which stacks an inlined call is a frame of its own. */
enum inlined_frames {
	INLINED_IN_UNWOUND,
	INLINED_IN_NONE,
	INLINED_IN_ALL,
};

struct stack_options {
	unsigned depth_most;
	enum inlined_frames inlined;
};

struct stack {
	unsigned depth;
	struct frame frames[STACK_DEPTH_MOST]; /* Innermost first. */
};

bool event_has_stacks(const struct recorded_event *event);

/*
 * Adds @frame, after one for each call that was inlined there, up to @depth_most frames in all.
 * @is_past: its address lies after the start of the instruction that is meant.
 */
void stack_push_with_inlined(struct stack *stack, unsigned depth_most, struct frame frame,
			     bool is_past);

/* @arch is the recording's name for its processor, or NULL for this one. */
void stack_resolve(machine *host, const char *arch, const struct thread *thread,
		   const struct recorded_event *event, const struct sample *sample,
		   const struct stack_options *options, struct stack *stack);
