/* Which instructions of a function can run right before which. */
#pragma once

#include "dwarf/debug_info.h"

enum flow_verdict {
	FLOW_GO_ON,
	FLOW_STOP,
};

/* NULL if the code is not at hand or cannot be decoded. Owned by @body. */
struct flow *flow_of(debug_info *info, struct body *body);
void flow_free(struct flow *flow);

/*
 * Whether some bytes of @function, from @start on, could be a jump to @address. Spares decoding it
 * for the many addresses to which none could.
 */
bool flow_may_jump_to(debug_info *info, const struct die *function, uint64_t start,
		      uint64_t address);

/* Jumps to other functions count too. */
guint flow_call_count(const struct flow *flow);
/* Where the last jump back to @address is, as that of a loop; or 0. */
uint64_t flow_last_jump_back(const struct flow *flow, uint64_t address);
/* The addresses (uint64_t) of the direct jumps and branches to @address. @flow may be NULL. */
GArray *flow_jumps_to(const struct flow *flow, uint64_t address);
/* Where the instruction at @address leads if it is a direct jump without a condition; else 0. */
uint64_t flow_jump_target(const struct flow *flow, uint64_t address);
/*
 * Calls @visit once for each instruction on the paths that lead to @address, nearest first on each,
 * until it stops that path. Returns whether some path went all the way back to the entry.
 */
bool flow_walk_back(const struct flow *flow, uint64_t address,
		    enum flow_verdict (*visit)(uint64_t address, void *data), void *data);
