/*
 * Where a call that was inlined ends.
 *
 * The debug info says which instructions are the copy's, but the compiler mixes the caller's in
 * among them. So the call is taken to last for as long as one of its own can still run, and it ends
 * on the first edge of the control-flow graph after which none can.
 *
 *      test %edi,%edi    the copy's: its entry
 *      js   2f           the copy's: an exit if it is taken
 *      mov  %rsi,%rbx    the caller's
 *      call g            the copy's
 *      inc  %rbx         the caller's: an exit
 *   2: ...
 *
 * That is right only if all that matters of the copy lies between its entries and those exits, and
 * nothing that takes time of the caller's does. Where the code does not show that, it is refused.
 */
#pragma once

#include "probe/plan/plan.h"

struct inlined_exit {
	uint64_t address;
	struct condition condition;
	struct changes changes; /* By the instruction, if that is still the copy's. */
	bool is_join;		/* Other paths come here too, so the call has to be followed. */
};

/*
 * The struct inlined_exit of the copy that has the @entries (struct site), which it replaces by
 * exact ones. Each call that ends passes one exit before the next begins. NULL sets *@reason.
 */
GArray *inlined_exits_find(target *opened, GArray *entries, const struct plan_options *options,
			   const char **reason);
