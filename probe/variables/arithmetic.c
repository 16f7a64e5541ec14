#include "probe/variables/arithmetic.h"

#include "probe/variables/base_class.h"
#include "probe/variables/byte_order.h"
#include "probe/variables/contents.h"
#include "value/made_type.h"

enum {
	INT_BYTES = 4,
	WORD_BYTES = 8,
};

struct number {
	const expr *value; /* Extended as its size and sign say. */
	unsigned size;	   /* After C's promotions. */
	bool is_signed;
	bool is_pointer;
	struct type type; /* As it was declared. */
};

bool arithmetic_take_address(const struct walker *walker, struct object *operand, failure *why)
{
	struct type_info info;
	type_resolve(operand->type, &info);
	if (info.kind == TYPE_REFERENCE && !object_follow(walker, operand, why))
		return false;
	location_set(&operand->location,
		     piece_of(PIECE_VALUE, object_address(walker, operand, why)));
	operand->type = type_make_pointer(operand->type, walker->target->arch->address_size);
	operand->bit_offset = 0;
	operand->declaration.unit = NULL;
	operand->name = operand->owner = NULL;
	operand->length = NULL;
	return !why->code;
}

bool arithmetic_decay(const struct walker *walker, struct object *object, failure *why)
{
	struct type_info info;
	struct contents held;
	if (!contents_unwrap(walker, object, &held, why))
		return false;
	failure_clear(why);
	if (held.kind == CONTENTS_POINTER)
		*object = held.inner;
	type_resolve(object->type, &info);
	if (info.kind != TYPE_ARRAY)
		return true;
	object->type = info.target;
	return arithmetic_take_address(walker, object, why);
}

static bool check_number(const struct object *object, struct type_info *info, failure *why)
{
	type_resolve(object->type, info);
	if ((info->kind == TYPE_INTEGER || info->kind == TYPE_ENUM || info->kind == TYPE_POINTER) &&
	    info->size && info->size <= WORD_BYTES)
		return true;
	g_autofree char *name = type_name(object->type);
	failure_set(why, FAILURE_TYPE, "computes with a value of type %s", name);
	return failure_hint(
		why, "Operators, casts and indexes take pointers, and integers of up to 64 bits.");
}

static bool read_number(const struct walker *walker, struct object object, struct number *made,
			failure *why)
{
	struct type_info info;
	if (!arithmetic_decay(walker, &object, why) || !check_number(&object, &info, why))
		return false;
	const expr *value = object_number(walker, &object, why);
	if (object_is_big_endian(&object))
		value = expr_unary(EXPR_SWAP, info.size, value);
	uint64_t bits = object.bit_size ? object.bit_size : info.size * CHAR_BIT;
	bool fits_int = bits < (uint64_t)INT_BYTES * CHAR_BIT;
	*made = (struct number){ expr_guard(object.guard, value),
				 fits_int ? INT_BYTES : (unsigned)info.size,
				 info.is_signed || fits_int, info.kind == TYPE_POINTER,
				 object.type };
	return !why->code;
}

static const expr *convert(const struct number *number, struct number like)
{
	return expr_extend(number->value, like.size * CHAR_BIT, like.is_signed);
}

const expr *arithmetic_value(const struct walker *walker, const struct object *object, failure *why)
{
	struct number number;
	return read_number(walker, *object, &number, why) ? convert(&number, number) : NULL;
}

/* C's usual arithmetic conversions. */
static struct number common_type(const struct number *left, const struct number *right)
{
	const struct number *wider = left->size > right->size ? left : right;
	return (struct number){ .size = wider->size,
				.is_signed = left->size == right->size
						     ? left->is_signed && right->is_signed
						     : wider->is_signed };
}

static bool set_integer(struct object *result, struct number like, const expr *value)
{
	*result = object_of_value(type_make_integer(like.size, like.is_signed), value);
	return true;
}

static bool set_truth(struct object *result, const expr *value)
{
	return set_integer(result, (struct number){ .size = INT_BYTES, .is_signed = true }, value);
}

bool arithmetic_unary(const struct walker *walker, char sign, struct object *operand, failure *why)
{
	struct number number;
	if (!read_number(walker, *operand, &number, why))
		return false;
	if (sign == '!')
		return set_truth(operand, expr_not(convert(&number, number)));
	return set_integer(
		operand, number,
		sign == '-' ? expr_binary(EXPR_SUBTRACT, expr_constant(0), number.value)
			    : expr_binary(EXPR_XOR, number.value, expr_constant(UINT64_MAX)));
}

/* NULL if @sign is no comparison or logical operator. */
static const expr *compare(const char *sign, const expr *left, const expr *right, bool is_signed)
{
	const expr *(*make)(enum expr_op, const expr *, const expr *) =
		is_signed ? expr_signed : expr_binary;
	if (g_str_equal(sign, "&&"))
		return expr_select(left, expr_not(expr_not(right)), expr_constant(0));
	if (g_str_equal(sign, "||"))
		return expr_select(left, expr_constant(1), expr_not(expr_not(right)));
	if (g_str_equal(sign, "==") || g_str_equal(sign, "!=")) {
		const expr *is_equal = expr_binary(EXPR_EQUAL, left, right);
		return *sign == '=' ? is_equal : expr_not(is_equal);
	}
	if (!strchr("<>", *sign) || sign[1] == *sign)
		return NULL;
	bool is_reversed = (*sign == '>') != (sign[1] == '=');
	const expr *is_less =
		make(EXPR_LESS, is_reversed ? right : left, is_reversed ? left : right);
	return sign[1] == '=' ? expr_not(is_less) : is_less;
}

static bool move_pointer(char sign, const struct number *pointer, const struct number *other,
			 struct object *result, failure *why)
{
	struct type_info info, element;
	type_resolve(pointer->type, &info);
	type_resolve_defined(info.target, &element);
	const expr *step = expr_constant(element.kind == TYPE_VOID ? 1 : element.size);
	if (!step->number)
		return failure_set(why, FAILURE_TYPE, "has elements of unknown size");
	if (!other->is_pointer) {
		const expr *distance = expr_binary(EXPR_MULTIPLY, other->value, step);
		*result = object_of_value(pointer->type,
					  expr_binary(sign == '+' ? EXPR_ADD : EXPR_SUBTRACT,
						      pointer->value, distance));
		return true;
	}
	struct number bytes = { expr_binary(EXPR_SUBTRACT, pointer->value, other->value),
				pointer->size, true };
	return set_integer(result, bytes, expr_signed(EXPR_DIVIDE, convert(&bytes, bytes), step));
}

static const expr *compute(const char *sign, const expr *left, const expr *right, bool is_signed)
{
	static const char signs[] = "+-*&|^</%>";
	static const enum expr_op ops[] = { EXPR_ADD,	     EXPR_SUBTRACT, EXPR_MULTIPLY,
					    EXPR_AND,	     EXPR_OR,	    EXPR_XOR,
					    EXPR_SHIFT_LEFT, EXPR_DIVIDE,   EXPR_MODULO,
					    EXPR_SHIFT_RIGHT };
	enum expr_op op = ops[strchr(signs, *sign) - signs];
	return is_signed && strchr("/%>", *sign) ? expr_signed(op, left, right)
						 : expr_binary(op, left, right);
}

bool arithmetic_binary(const struct walker *walker, const char *sign, struct object *left,
		       const struct object *right, failure *why)
{
	struct number first, second;
	if (!read_number(walker, *left, &first, why) || !read_number(walker, *right, &second, why))
		return false;
	struct number both = common_type(&first, &second);
	const expr *truth =
		compare(sign, convert(&first, both), convert(&second, both), both.is_signed);
	if (truth)
		return set_truth(left, truth);
	if ((*sign == '+' && first.is_pointer != second.is_pointer) ||
	    (*sign == '-' && first.is_pointer)) {
		struct object origin = first.is_pointer ? *left : *right;
		bool is_moved = move_pointer(*sign, first.is_pointer ? &first : &second,
					     first.is_pointer ? &second : &first, left, why);
		left->text_start = origin.text_start;
		left->text_length = origin.text_length;
		left->text_has_nul = origin.text_has_nul;
		return is_moved;
	}
	bool is_shift = strchr("<>", *sign);
	both = is_shift ? first : both;
	const expr *value =
		compute(sign, convert(&first, both),
			is_shift ? second.value : convert(&second, both), both.is_signed);
	if (strchr("/%", *sign) && second.value == expr_constant(0))
		return failure_set(why, FAILURE_TYPE, "divides by 0");
	return set_integer(left, both, value);
}

bool arithmetic_choose(const struct walker *walker, struct object *condition,
		       const struct object *if_true, const struct object *if_false, failure *why)
{
	struct number first, second;
	const expr *holds = arithmetic_value(walker, condition, why);
	if (!holds || !read_number(walker, *if_true, &first, why) ||
	    !read_number(walker, *if_false, &second, why))
		return false;
	if (if_true->text_length || if_false->text_length)
		return failure_set(
			why, FAILURE_TYPE,
			"chooses between strings with a length, and would lose that length");
	struct number both = common_type(&first, &second);
	set_integer(condition, both,
		    expr_select(holds, convert(&first, both), convert(&second, both)));
	if (first.is_pointer || second.is_pointer)
		condition->type = first.is_pointer ? first.type : second.type;
	return true;
}

/* Between a class and its base, a pointer moves to that part of the object, unless it is null. */
static bool move_to_class(const struct walker *walker, struct object *pointer, struct type from,
			  struct type to, failure *why)
{
	uint64_t up = 0, down = 0;
	enum base_relation relation = base_class_find(from, to, &up);
	relation = relation ? relation : base_class_find(to, from, &down);
	if (relation == BASE_UNSURE)
		return failure_set(
			why, FAILURE_COMPUTED,
			"casts between a class and a base that is virtual, or that it has twice");
	if (up == down)
		return true;
	const expr *value = object_number(walker, pointer, why);
	location_set(&pointer->location,
		     piece_of(PIECE_VALUE,
			      expr_select(value, expr_offset(value, up - down), expr_constant(0))));
	pointer->bit_offset = 0;
	return true;
}

bool arithmetic_cast(const struct walker *walker, struct object *operand, struct type type,
		     failure *why)
{
	struct type_info from, to;
	if (!arithmetic_decay(walker, operand, why) || !check_number(operand, &from, why) ||
	    !check_number(&(struct object){ type }, &to, why))
		return false;
	/* A pointer that the compiler has done away with can still be followed. */
	if (from.kind != TYPE_POINTER || to.kind != TYPE_POINTER) {
		const expr *value = expr_extend(object_number(walker, operand, why),
						(unsigned)from.size * CHAR_BIT, from.is_signed);
		location_set(
			&operand->location,
			piece_of(PIECE_VALUE, to.is_boolean ? expr_not(expr_not(value)) : value));
		operand->bit_offset = operand->bit_size = 0;
	} else if (!move_to_class(walker, operand, from.target, to.target, why)) {
		return false;
	}
	operand->type = type;
	operand->owner = NULL;
	return !why->code;
}
