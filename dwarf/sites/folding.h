/*
 * Different functions that have become one piece of code, because they compile to the same bytes.
 * Linkers do that with --icf, and GCC with -fipa-icf, which -O2 implies.
 *
 * Each keeps its symbol, at the same address. So does an alias, which is one function under two
 * names. Only the debug info tells them apart: a folded function has a definition of its own.
 *
 *   gold     leaves both definitions with the address
 *   lld      gives the address 0 to the one that it dropped
 *   GCC      leaves that one without an address, in the same unit
 *
 * Where the two must keep different addresses, GCC makes the dropped one a thunk: a jump to the
 * other. Calls in its own unit skip even that, and the debug info then names the wrong callee.
 */
#pragma once

#include "dwarf/sites/site.h"

struct folded_function {
	const char *symbol;
	uint64_t address; /* Of the shared code, or of its thunk. */
	struct die definition;
};

/* The struct folded_function of each that runs the code of @function. NULL if it is alone. */
GArray *folding_list(debug_info *info, const struct die *function);
/* A quick test: false if only thunks could share the code of @function. */
bool folding_has_aliases(debug_info *info, const struct die *function);
/* The function that the code at @address jumps to at once, which may so be a thunk. */
bool folding_find_thunk_target(debug_info *info, uint64_t address, struct die *function);
/* Whether GCC compiled @caller together with @function, and so may have skipped a thunk. */
bool folding_may_skip_thunks(const struct die *caller, const struct die *function);
/* False for a definition that was left without an address, or with 0. */
bool folding_has_code(const struct die *definition);
/* Whether @other has a call of the function of the inlined copy @copy too, or does not say. */
bool folding_may_inline(const struct folded_function *other, const struct die *copy);
/*
 * Which of @folded the call or jump of @size bytes at @address is meant for, by the caller's debug
 * info. NULL if that does not say.
 */
const struct folded_function *folding_find_callee(debug_info *info, const GArray *folded,
						  uint64_t address, unsigned size);
