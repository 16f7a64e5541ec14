/* What kp trace records beyond the arguments that were asked for. */
#pragma once

#include "probe/plan/plan.h"

#define HIDDEN_PREFIX "kp__"
/* The site's index in its plan, since sites that share an event may compute values differently. */
#define HIDDEN_SITE HIDDEN_PREFIX "site"
/* The stack pointer, which tells the calls of one thread apart even if some returns are unseen. */
#define HIDDEN_FRAME HIDDEN_PREFIX "frame"
/* A goroutine changes threads and its stack moves, so Go's frames count from the stack's end.
 * At a stack move of probe/plan/go_calls.h, the frame and the end are that stack's bounds. */
#define HIDDEN_GOROUTINE HIDDEN_PREFIX "goroutine"
#define HIDDEN_STACK_END HIDDEN_PREFIX "stack_end"

/*
 * The plan for @spec. A return also gets its result, and if it names no argument its parameters, as
 * far as their types are known.
 */
probe_plan *traced_plan_new(target *opened, const probe_spec *spec, struct plan_options options,
			    GError **error);
/* Adds the hidden arguments, and puts the paired entries last. Name the events afterwards. */
void traced_plan_prepare(probe_plan *plan, target *opened);
/*
 * The fetch of each pointer that @argument is read through. They are recorded too, since the kernel
 * leaves no mark when it fails to read a number.
 */
GPtrArray *traced_plan_list_pointers(const struct fetch_argument *argument);
