/* How to tell the calls of one goroutine from those of another, as its stack moves. */
#pragma once

#include "probe/plan/plan.h"

enum goroutine_place {
	GOROUTINE_NONE, /* It is no Go code. */
	GOROUTINE_IN_REGISTER,
	/* On x86-64, for a function that takes its arguments on the stack: just below %fs. */
	GOROUTINE_IN_THREAD,
	GOROUTINE_UNKNOWN, /* A 32-bit program. */
};

enum goroutine_place go_find_goroutine(const target *opened, const struct plan_site *site);
/* Whether @site is where a Go function's stack check ends, and so has the entry's stack pointer. */
bool go_ends_stack_check(const target *opened, const struct plan_site *site);

/*
 * tracefs cannot read what is thread-local, so kp watches the runtime move stacks instead. Returns
 * the new sites (struct plan_site) for that, with the steps CALL_STACK_LEAVES and
 * CALL_STACK_ARRIVES. There are none where the runtime keeps the goroutine in a register.
 */
GPtrArray *go_place_stack_moves(target *opened);
