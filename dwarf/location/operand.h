/* Arithmetic on symbolic values. A result that struct value cannot hold exactly is absent. */
#pragma once

#include "dwarf/location/location.h"

struct operand {
	struct value value;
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
