/*
 * The instructions by which a call leaves a function.
 *
 *   calloc:  ...
 *            ret             a return: the result is in its register
 *            ...
 *            jmp memset@plt  a tail call: memset will return in calloc's place
 *
 * Just before either runs, the stack is as it was at the entry. That is how a call is recognized at
 * its end, and why one that made a tail call can be recognized again at the callee's return.
 */
#pragma once

#include "code/condition.h"
#include "code/functions.h"

enum exit_way {
	EXIT_BY_RETURN,
	EXIT_BY_TAIL_CALL,
};

struct function_exit {
	enum exit_way way;
	uint64_t address;
	struct condition condition; /* Under which the instruction leaves. */
	/* Of a tail call: the entry that it surely leads to in this file, or else 0. */
	uint64_t callee;
	uint64_t inner_target;	 /* If it leads into the middle of a function instead; else 0. */
	const char *callee_name; /* NULL if unknown. It lives as long as the file. */
};

/*
 * The struct function_exit of each, by address. A jump to what never returns is none. Fails unless
 * it is sure to have found them all, and that each is an instruction.
 */
GArray *exits_find(function_map *map, const graph *flow, GError **error);
/*
 * The jumps back to the first instruction, of a function that starts with a loop. They are given as
 * tail calls of itself. Fails if something leads there that no probe could recognize.
 */
GArray *exits_find_loops(const graph *flow, GError **error);
