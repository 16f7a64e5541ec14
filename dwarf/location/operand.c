#include "dwarf/location/operand.h"

#include <dwarf.h>

static struct operand uncomputable(struct operand operand)
{
	if (!operand.absence)
		operand.absence = ABSENCE_COMPUTED;
	return operand;
}

/* @operand with the new @value, in its own type. */
static struct operand with_value(struct operand operand, const expr *value)
{
	if (value->size > MAX_EXPR_NODES)
		return uncomputable(operand);
	operand.value =
		operand.is_typed ? expr_extend(value, operand.width, operand.is_signed) : value;
	return operand;
}

static const expr *extended(const struct operand *operand, bool is_signed)
{
	return expr_extend(operand->value, operand->width, is_signed);
}

const expr *operand_truth(const struct operand *operand)
{
	return extended(operand, operand->is_signed);
}

/* DWARF compares and divides operands without a type as signed numbers. */
static bool counts_as_signed(const struct operand *operand)
{
	return !operand->is_typed || operand->is_signed;
}

static const expr *by_sign(enum expr_op op, bool is_signed, const struct operand *left,
			   const struct operand *right)
{
	return (is_signed ? expr_signed : expr_binary)(op, extended(left, is_signed),
						       extended(right, is_signed));
}

struct operand operand_unary(unsigned op, struct operand operand)
{
	const expr *negated = expr_binary(EXPR_MULTIPLY, operand.value, expr_constant(UINT64_MAX));
	if (op == DW_OP_neg)
		return with_value(operand, negated);
	if (op == DW_OP_not)
		return with_value(operand, expr_offset(negated, UINT64_MAX));
	const expr *is_negative =
		expr_signed(EXPR_LESS, extended(&operand, true), expr_constant(0));
	return counts_as_signed(&operand)
		       ? with_value(operand, expr_select(is_negative, negated, operand.value))
		       : operand;
}

static struct operand compare(unsigned op, struct operand left, struct operand right)
{
	bool is_signed = counts_as_signed(&left);
	const expr *holds;
	if (op == DW_OP_eq || op == DW_OP_ne)
		holds = expr_binary(EXPR_EQUAL, extended(&left, false), extended(&right, false));
	else if (op == DW_OP_lt || op == DW_OP_ge)
		holds = by_sign(EXPR_LESS, is_signed, &left, &right);
	else
		holds = by_sign(EXPR_LESS, is_signed, &right, &left);
	bool is_inverted = op == DW_OP_ne || op == DW_OP_ge || op == DW_OP_le;
	struct operand truth = { left.value, .width = 64 };
	return with_value(truth, is_inverted ? expr_not(holds) : holds);
}

static const expr *compute(unsigned op, const struct operand *left, const struct operand *right)
{
	static const enum expr_op plain[] = {
		[DW_OP_plus] = EXPR_ADD, [DW_OP_minus] = EXPR_SUBTRACT, [DW_OP_mul] = EXPR_MULTIPLY,
		[DW_OP_and] = EXPR_AND,	 [DW_OP_or] = EXPR_OR,		[DW_OP_xor] = EXPR_XOR,
	};
	const expr *count = extended(right, false);
	switch (op) {
	case DW_OP_div:
		return by_sign(EXPR_DIVIDE, counts_as_signed(left), left, right);
	case DW_OP_mod:
		return by_sign(EXPR_MODULO, left->is_signed, left, right);
	case DW_OP_shl:
		return expr_binary(EXPR_SHIFT_LEFT, left->value, count);
	case DW_OP_shr:
		return expr_binary(EXPR_SHIFT_RIGHT, extended(left, false), count);
	case DW_OP_shra:
		return expr_signed(EXPR_SHIFT_RIGHT, extended(left, true), count);
	default:
		return expr_binary(plain[op], left->value, right->value);
	}
}

/*
 * DWARF wants both operands to have one type, and clang does not always keep to that. The low bits
 * of a sum or product are the same in either type, but a quotient or a comparison is a guess.
 */
static bool is_ambiguous(unsigned op, const struct operand *left, const struct operand *right)
{
	return (op == DW_OP_div || op == DW_OP_mod || (op >= DW_OP_eq && op <= DW_OP_ne)) &&
	       left->width != right->width && left->value->op != EXPR_CONSTANT &&
	       right->value->op != EXPR_CONSTANT;
}

struct operand operand_binary(unsigned op, struct operand left, struct operand right)
{
	if (left.absence || right.absence)
		return left.absence ? left : right;
	/* The result of a comparison takes the width of what it is combined with. */
	if (!left.is_typed && !right.is_typed)
		left.width = right.width = MIN(left.width, right.width);
	if (is_ambiguous(op, &left, &right))
		return uncomputable(left);
	if (op >= DW_OP_eq && op <= DW_OP_ne)
		return compare(op, left, right);
	bool is_shift = op == DW_OP_shl || op == DW_OP_shr || op == DW_OP_shra;
	return with_value(left.is_typed || is_shift ? left : right, compute(op, &left, &right));
}

struct operand operand_load(struct operand address, unsigned size, unsigned address_size)
{
	if (!size || size > sizeof(uint64_t))
		return uncomputable(address);
	address.is_typed = address.is_signed = false;
	address.width = address_size * CHAR_BIT;
	return with_value(address, expr_load(address.value, size, SPACE_DEFAULT));
}

struct operand operand_convert(struct operand operand, struct operand_type type)
{
	if (!type.is_integer)
		return uncomputable(operand);
	const expr *value = type.width > operand.width && operand.value->op != EXPR_LOAD &&
					    operand.value->op != EXPR_CONSTANT
				    ? extended(&operand, operand.is_signed)
				    : operand.value;
	operand.width = type.width;
	operand.is_signed = type.is_signed;
	operand.is_typed = true;
	return with_value(operand, value);
}
