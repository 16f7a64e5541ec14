/*
 * Which instructions of a function can run right before which. This is the graph of its code
 * (code/graph.h) with what the code does not show: calls that the debug info says never return, and
 * the jumps that a kernel patches in or takes after a fault.
 */
#pragma once

#include "code/graph.h"
#include "dwarf/index/debug_info.h"

/* Nodes, by their numbers in the graph. */
struct nodes {
	const guint *items;
	guint count;
};

/* NULL if the code is not at hand or cannot be decoded. Owned by @body. */
struct flow *flow_of(debug_info *info, struct body *body);

const graph *flow_graph(const struct flow *flow);
struct nodes flow_successors(const struct flow *flow, guint node);
struct nodes flow_predecessors(const struct flow *flow, guint node);
/* Whether @node is entered from where no edge shows, as the unwinder enters a landing pad. */
bool flow_starts_unseen(const struct flow *flow, guint node);
/* Whether @node can return, or jump to another function. */
bool flow_leaves_at(const struct flow *flow, guint node);
/* Whether the edge between them closes a loop. */
bool flow_goes_back(const struct flow *flow, guint from, guint to);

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
/* Where the instruction at @address leads if it is a direct jump without a condition; else 0. */
uint64_t flow_jump_target(const struct flow *flow, uint64_t address);

enum flow_verdict {
	FLOW_GO_ON,
	FLOW_STOP,
};

/*
 * Calls @visit once for each instruction on the paths that lead to @address, nearest first on each,
 * until it stops that path. Returns whether some path went all the way back to the entry.
 */
bool flow_walk_back(const struct flow *flow, uint64_t address,
		    enum flow_verdict (*visit)(uint64_t address, void *data), void *data);
