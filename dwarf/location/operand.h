/*
 * The entries on the stack of a DWARF expression, and its arithmetic on them.
 *
 * An expr is always 64 bits wide, while a DWARF operand has a type. One that was converted is kept
 * extended as its type says. The others are as wide as an address: in a 32-bit program their upper
 * half is left as it falls, and is only cleared for an operation that would look at it.
 */
#pragma once

#include "dwarf/location/location.h"

struct operand {
	const expr *value; /* Never NULL, even if it is absent. */
	enum absence absence;
	unsigned width; /* Of its type on the stack, in bits. */
	bool is_signed;
	bool is_typed;
};

struct operand_type {
	unsigned width;
	bool is_signed;
	bool is_integer;
};

/* @op is a DW_OP_ number. */
struct operand operand_unary(unsigned op, struct operand operand);
struct operand operand_binary(unsigned op, struct operand left, struct operand right);
struct operand operand_load(struct operand address, unsigned size, unsigned address_size);
struct operand operand_convert(struct operand operand, struct operand_type type);
/* Its value as a condition: 0 only if the operand is. */
const expr *operand_truth(const struct operand *operand);
