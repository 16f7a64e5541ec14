/* Where Go's calling conventions put the arguments and results of a function. */
#pragma once

#include "dwarf/index/debug_info.h"
#include "dwarf/location/go_shape.h"

struct go_argument {
	struct die die;
	struct go_shape shape;
	bool is_result;
	bool in_registers;
	bool is_placed;		 /* Whether kp is sure where the caller or the return has it. */
	unsigned first_register; /* Of the integer ones, counted in the convention's order. */
	/* From the start of the caller's arguments. If `in_registers`, of its place for spilling.
	 */
	uint64_t offset;
	bool has_offset;
};

/* A struct go_argument for each parameter of @function that DWARF lists, and then each result. */
GArray *go_abi_arguments(debug_info *info, const struct die *function);
/* False for Go 1.17, whose DWARF leaves out most of the results that are in registers. */
bool go_abi_lists_results(const struct unit *unit);
/* Where @argument is passed. Addresses count from the frame's; see go_pieces_rebase(). */
void go_abi_locate(const struct arch *arch, const struct go_argument *argument,
		   struct location *location);
/*
 * The entry whose children are the parameters of @function. That is @function itself, unless it is
 * in assembly and the compiler has described a wrapper for it.
 */
struct die go_abi_declaration(debug_info *info, const struct die *function);
