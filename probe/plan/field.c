#include "probe/plan/field.h"

enum {
	WORD_BITS = 64,
	WORD_BYTES = 8,
};

void plan_field_clear(struct plan_field *cleared)
{
	field_clear(&cleared->field);
	g_free(cleared->type_name);
	g_free(cleared->fetch);
	*cleared = (struct plan_field){ 0 };
}

/* No byte is read that holds none of the bits, as it may lie on another page. */
const expr *storage_value(const struct storage *stored, enum memory_space space)
{
	unsigned bytes = (stored->bit_skip + stored->bits + CHAR_BIT - 1) / CHAR_BIT;
	const expr *word = stored->in_memory ? expr_load(stored->at, MIN(bytes, WORD_BYTES), space)
					     : stored->at;
	word = expr_binary(EXPR_SHIFT_RIGHT, word, expr_constant(stored->bit_skip));
	if (stored->in_memory && bytes > WORD_BYTES) {
		const expr *last = expr_load(expr_offset(stored->at, WORD_BYTES), 1, space);
		word = expr_binary(EXPR_OR, word,
				   expr_binary(EXPR_SHIFT_LEFT, last,
					       expr_constant(WORD_BITS - stored->bit_skip)));
	}
	return expr_extend(word, stored->bits, stored->is_signed);
}

static const expr *cut_to_type(const expr *word, const struct plan_field *typed)
{
	if (typed->fetch_type.kind == FETCH_TYPE_BITFIELD)
		word = expr_binary(EXPR_SHIFT_RIGHT, word, expr_constant(typed->fetch_type.shift));
	return expr_extend(word, typed->field.type.bits, typed->field.type.is_signed);
}

const expr *plan_field_element(const struct plan_field *whole, unsigned index)
{
	if (!whole->field.count || !whole->value)
		return whole->value;
	/* An array of strings holds their addresses. */
	unsigned size = whole->storage.bits / CHAR_BIT;
	const expr *word =
		expr_load(expr_offset(whole->value, (uint64_t)index * size), size, whole->space);
	return whole->field.type.kind == VALUE_TEXT ? word : cut_to_type(word, whole);
}

bool plan_field_needs_entry(const struct plan_field *read)
{
	return (read->value && expr_needs_entry(read->value)) ||
	       (read->length && expr_needs_entry(read->length));
}

static struct value_type type_of_fetch(const struct fetch_type *type, unsigned address_size,
				       bool in_program)
{
	unsigned bits = type->bits ? type->bits : address_size * CHAR_BIT;
	switch (type->kind) {
	case FETCH_TYPE_UNSIGNED:
	case FETCH_TYPE_SIGNED:
		return (struct value_type){ VALUE_INTEGER, bits, type->kind == FETCH_TYPE_SIGNED };
	case FETCH_TYPE_BITFIELD:
		return (struct value_type){ VALUE_INTEGER, type->width };
	case FETCH_TYPE_CHAR:
		return (struct value_type){ VALUE_CHARACTER, CHAR_BIT };
	case FETCH_TYPE_SYMBOL:
	case FETCH_TYPE_SYMSTR:
		return (struct value_type){ in_program ? VALUE_HEX : VALUE_SYMBOL, bits };
	case FETCH_TYPE_NONE:
	case FETCH_TYPE_HEX:
		return (struct value_type){ VALUE_HEX, bits };
	default:
		return (struct value_type){ .kind = VALUE_TEXT };
	}
}

void plan_field_apply_fetch_type(struct plan_field *typed, unsigned address_size, bool in_program)
{
	const struct fetch_type *type = &typed->fetch_type;
	typed->field.type = type_of_fetch(type, address_size, in_program);
	typed->field.count = type->count;
	if (type->kind == FETCH_TYPE_USTRING)
		typed->space = SPACE_USER;
	if (type->count)
		typed->storage.bits = type->bits		      ? type->bits
				      : type->kind == FETCH_TYPE_CHAR ? CHAR_BIT
								      : address_size * CHAR_BIT;
	else if (typed->value && typed->field.type.kind != VALUE_TEXT)
		typed->value = cut_to_type(typed->value, typed);
}
