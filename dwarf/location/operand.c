#include "dwarf/location/operand.h"

#include <dwarf.h>

static struct operand computed(struct operand operand)
{
	if (!operand.absence)
		operand.absence = ABSENCE_COMPUTED;
	return operand;
}

static uint64_t extend(uint64_t number, unsigned bits, bool is_signed)
{
	if (bits >= 64)
		return number;
	uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
	return ((number & ((UINT64_C(1) << bits) - 1)) ^ sign) - sign;
}

/* Keeps the low @bits of @operand and fills the rest as @extension says. */
static struct operand cut(struct operand operand, unsigned bits, enum value_extension extension)
{
	struct value *value = &operand.value;
	if (value_is_constant(value)) {
		value->offsets[0] = extend(value->offsets[0], bits, extension == EXTENSION_SIGN);
	} else if (bits <= value->bits && bits < 64) {
		value->bits = bits;
		value->extension = extension;
	} else if (bits < 64 && value->extension == EXTENSION_SIGN && extension != EXTENSION_SIGN) {
		value->extension = EXTENSION_UNKNOWN;
	}
	return operand;
}

/* Carries leave the low bits of a sum or product right, and nothing known of those above. */
static struct operand scaled(struct operand operand, uint64_t factor)
{
	struct value *value = &operand.value;
	value->offsets[value->loads] *= factor;
	if (!value_is_constant(value) && factor != 1) {
		value->scale *= factor;
		value->extension = EXTENSION_UNKNOWN;
	}
	return operand;
}

static struct operand settled(struct operand operand)
{
	if (!operand.is_typed || operand.width == 64)
		return operand;
	return cut(operand, operand.width, operand.is_signed ? EXTENSION_SIGN : EXTENSION_ZERO);
}

struct operand operand_unary(unsigned op, struct operand operand)
{
	if (op == DW_OP_abs)
		return computed(operand);
	operand = scaled(operand, UINT64_MAX);
	if (op == DW_OP_not)
		value_add(&operand.value, UINT64_MAX);
	return settled(operand);
}

static bool fold(unsigned op, uint64_t a, uint64_t b, const struct operand *type, uint64_t *result)
{
	uint64_t low = extend(a, type->width, false);
	int64_t left = (int64_t)extend(a, type->width, true);
	switch (op) {
	case DW_OP_and:
		*result = a & b;
		return true;
	case DW_OP_or:
		*result = a | b;
		return true;
	case DW_OP_xor:
		*result = a ^ b;
		return true;
	case DW_OP_shr:
		*result = b < 64 ? low >> b : 0;
		return true;
	case DW_OP_shra:
		*result = (uint64_t)(left >> MIN(b, 63));
		return true;
	case DW_OP_eq:
	case DW_OP_ne:
		*result = (low == extend(b, type->width, false)) == (op == DW_OP_eq);
		return true;
	default:
		return false;
	}
}

/* Compilers extend a narrow value by shifting it to the top and back. */
static struct operand shifted_back(struct operand operand, uint64_t count, bool is_signed)
{
	struct value *value = &operand.value;
	uint64_t *addend = &value->offsets[value->loads];
	if (!count || count >= operand.width || value->scale != UINT64_C(1) << count ||
	    extend(*addend, (unsigned)count, false))
		return computed(operand);
	value->scale = 1;
	*addend = extend(*addend >> count, operand.width - (unsigned)count, true);
	return cut(operand, operand.width - (unsigned)count,
		   is_signed ? EXTENSION_SIGN : EXTENSION_ZERO);
}

static struct operand with_constant(unsigned op, struct operand left, uint64_t number)
{
	struct value *value = &left.value;
	switch (op) {
	case DW_OP_plus:
	case DW_OP_minus:
		value_add(value, op == DW_OP_plus ? number : -number);
		return left;
	case DW_OP_mul:
		return scaled(left, number);
	case DW_OP_shl:
		return number < 64 ? scaled(left, UINT64_C(1) << number) : computed(left);
	default:
		break;
	}
	if (value_is_constant(value))
		return fold(op, value->offsets[0], number, &left, value->offsets) ? left
										  : computed(left);
	if (op == DW_OP_and && number && !(number & (number + 1)))
		return cut(left, (unsigned)g_bit_storage(number), EXTENSION_ZERO);
	if (op == DW_OP_shr || op == DW_OP_shra)
		return shifted_back(left, number, op == DW_OP_shra);
	return computed(left);
}

struct operand operand_binary(unsigned op, struct operand left, struct operand right)
{
	if (left.absence || right.absence)
		return left.absence ? left : right;
	if (value_is_constant(&right.value))
		return settled(with_constant(op, left, right.value.offsets[0]));
	if (!value_is_constant(&left.value))
		return computed(left);
	if (op == DW_OP_minus)
		return settled(with_constant(DW_OP_plus, scaled(right, UINT64_MAX),
					     left.value.offsets[0]));
	if (op == DW_OP_plus || op == DW_OP_mul || op == DW_OP_and)
		return settled(with_constant(op, right, left.value.offsets[0]));
	return computed(left);
}

struct operand operand_load(struct operand address, unsigned size, unsigned address_size)
{
	if (!address.absence)
		address.absence = value_load(&address.value, address_size);
	if (!size || size > address_size)
		return computed(address);
	address.is_typed = address.is_signed = false;
	address.width = address_size * 8;
	return cut(address, size * 8, EXTENSION_ZERO);
}

struct operand operand_convert(struct operand operand, struct operand_type type)
{
	if (!type.is_integer)
		return computed(operand);
	operand.width = type.width;
	operand.is_signed = type.is_signed;
	operand.is_typed = true;
	return settled(operand);
}
