/*
 * The shape of expr that tracefs can fetch: a chain of loads at constant offsets, from a register
 * or an address. It may be scaled and added to, which tracefs cannot do but `-V` can describe.
 */
#pragma once

#include "value/expr.h"

enum {
	MAX_LINEAR_LOADS = 14
};

enum linear_base {
	LINEAR_NONE, /* The tree has some other shape. */
	LINEAR_TOO_DEEP,
	LINEAR_CONSTANT, /* The base is 0. */
	LINEAR_REGISTER,
	LINEAR_TASK,	/* The address of the current task_struct. */
	LINEAR_ADDRESS, /* The base is how far the file was moved when it was loaded. */
	LINEAR_SYMBOL,
};

enum linear_extension {
	EXTENSION_UNKNOWN,
	EXTENSION_ZERO,
	EXTENSION_SIGN
};

/*
 *     load(...load(base + offsets[0])... + offsets[loads - 1]) * scale + offsets[loads]
 *
 * Only the low `bits` of the value are sure to be equal to that; `extension` says what the rest
 * are. If bit N of `per_cpu` is set, what N loads give is a per-CPU address, and is turned into
 * that of this CPU's copy before offsets[N] is added.
 */
struct linear {
	enum linear_base base;
	unsigned reg;
	const char *symbol;
	unsigned loads;
	unsigned per_cpu;
	uint64_t offsets[MAX_LINEAR_LOADS + 1];
	uint64_t scale;
	unsigned bits;
	enum linear_extension extension;
};

/* All but the last load must be of a pointer, which has @address_size bytes. */
struct linear linear_of(const expr *tree, unsigned address_size);

static inline bool linear_is_valid(const struct linear *form)
{
	return form->base >= LINEAR_CONSTANT;
}

/* Whether it is a whole pointer, so that tracefs can load from it. */
bool linear_is_address(const struct linear *form, unsigned address_size);

/* Whether @tree is the leaf @op plus a constant. Either of the results may be NULL. */
bool expr_is_based(const expr *tree, enum expr_op op, uint64_t *leaf, uint64_t *offset);
