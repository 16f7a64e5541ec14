/* What kp trace records beyond the arguments that were asked for. None of it is shown. */
#pragma once

#include "probe/plan.h"

#define HIDDEN_PREFIX "kp__"
/* The site's index in its plan, since sites that share an event may compute values differently. */
#define HIDDEN_SITE HIDDEN_PREFIX "site"
/* The stack pointer, which tells the calls of one thread apart even if some returns are unseen. */
#define HIDDEN_FRAME HIDDEN_PREFIX "frame"
/* A goroutine changes threads and its stack moves, so Go's frames count from the stack's end. */
#define HIDDEN_GOROUTINE HIDDEN_PREFIX "goroutine"
#define HIDDEN_STACK_END HIDDEN_PREFIX "stack_end"

/* Adds the hidden arguments to @plan, and puts its paired entries last. Name its events afterwards.
 */
void traced_plan_prepare(probe_plan *plan, target *opened);
/*
 * The fetch of each pointer that @argument is read through. They are recorded too, since the kernel
 * leaves no mark when it fails to read a number.
 */
GPtrArray *traced_plan_list_pointers(const struct fetch_argument *argument);
