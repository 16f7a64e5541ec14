#include "probe/variables/at_entry.h"

enum {
	WORD_BITS = 64
};

static const expr *use_entry_register(const expr *node, G_GNUC_UNUSED void *data)
{
	return node->op == EXPR_REGISTER ? expr_leaf(EXPR_ENTRY_REGISTER, node->number) : node;
}

static const expr *use_register(const expr *node, G_GNUC_UNUSED void *data)
{
	return node->op == EXPR_ENTRY_REGISTER ? expr_leaf(EXPR_REGISTER, node->number) : node;
}

/* The registers are all kept anyway. Memory may change, so what is read from it needs a place. */
static const expr *keep(const expr *value)
{
	if (!value)
		return NULL;
	if (expr_has(value, EXPR_LOAD) || expr_has(value, EXPR_PER_CPU))
		return expr_unary(EXPR_AT_ENTRY, 0, expr_rewrite(value, use_register, NULL));
	return expr_rewrite(value, use_entry_register, NULL);
}

static struct piece keep_word(const struct object *object, uint64_t offset, uint64_t bits)
{
	struct piece word = location_join(&object->location, object->bit_offset + offset, bits);
	if (word.kind == PIECE_VALUE)
		word.value = keep(word.value);
	word.bit_size = bits;
	return word;
}

bool at_entry_keep(const struct walker *walker, struct object *object, failure *why)
{
	const struct unit *unit = walker->site->function.unit;
	if (unit && unit->language == DW_LANG_Go) {
		failure_set(why, FAILURE_BACKEND,
			    "needs a value from the entry, and a goroutine may have moved since");
		return failure_hint(
			why,
			"A return probe shows each parameter by itself as it was at the entry.");
	}
	struct type_info info;
	type_resolve_defined(object->type, &info);
	uint64_t bits = object->bit_size ? object->bit_size : info.size * CHAR_BIT;
	if (!bits || object->length || bits > (uint64_t)LOCATION_PIECES_MOST * WORD_BITS) {
		failure_set(why, FAILURE_LIMIT,
			    "is too large to keep from the entry: the most is %d bytes",
			    LOCATION_PIECES_MOST * WORD_BITS / CHAR_BIT);
		return failure_hint(why, "Put @entry after single members, or after the pointer.");
	}
	struct location kept = { 0 };
	for (uint64_t offset = 0; offset < bits; offset += WORD_BITS)
		kept.pieces[kept.count++] =
			keep_word(object, offset, MIN(bits - offset, WORD_BITS));
	object->location = kept;
	object->bit_offset = 0;
	object->guard = keep(object->guard);
	object->text_start = keep(object->text_start);
	object->text_length = keep(object->text_length);
	return true;
}
