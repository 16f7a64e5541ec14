#include "dwarf/location/go_pieces.h"

#include "dwarf/location/expression.h"

uint64_t go_release_of(const struct unit *unit)
{
	const char *version = unit->producer ? strstr(unit->producer, "go1.") : NULL;
	return version ? g_ascii_strtoull(version + strlen("go1."), NULL, 10) : 0;
}

/* Go's frame base is always the frame's address. It is written here as the stack pointer. */
static enum absence frame_origin(void *data, G_GNUC_UNUSED enum frame_part part, const expr **value)
{
	const struct arch *arch = data;
	*value = expr_register(arch->stack_pointer, 0);
	return ABSENCE_NONE;
}

static void evaluate(const struct arch *arch, const struct die *variable, struct bytes expression,
		     struct location *pieces)
{
	struct expression_context context = { arch, variable->unit, .frame = frame_origin,
					      .data = (void *)arch };
	expression_evaluate(&context, expression, pieces);
	unsigned kept = 0;
	for (unsigned i = 0; i < pieces->count; i++)
		if (pieces->pieces[i].bit_size)
			pieces->pieces[kept++] = pieces->pieces[i];
	pieces->count = kept;
}

struct list_entry go_pieces_at(const struct arch *arch, const struct die *variable,
			       uint64_t address, struct location *pieces)
{
	struct list_entry entry = { 0 };
	pieces->count = 0;
	if (die_location_at(variable, DW_AT_location, address, VIEW_LAST, &entry) &&
	    entry.expression.size)
		evaluate(arch, variable, entry.expression, pieces);
	return entry;
}

bool go_pieces_are_fixed(const struct die *variable)
{
	struct attribute attribute;
	return die_own_attribute(variable, DW_AT_location, &attribute) &&
	       form_is_block(attribute.value.form);
}

bool go_pieces_stay_in_frame(const struct arch *arch, const struct die *variable)
{
	struct list_entry entry;
	for (struct list_walk walk = die_locations(variable, DW_AT_location);
	     list_next(&walk, &entry);) {
		struct location pieces;
		int64_t offset;
		evaluate(arch, variable, entry.expression, &pieces);
		if (pieces.count != 1 || !go_piece_offset(arch, pieces.pieces, &offset) ||
		    offset >= 0)
			return false;
	}
	return true;
}

/* On arm64 a frame starts with the slot of its link register. */
static uint64_t arguments_start(const struct arch *arch)
{
	return arch->machine == EM_AARCH64 ? arch->address_size : 0;
}

static bool is_on_stack(const struct piece *piece)
{
	return piece->kind == PIECE_MEMORY && piece_form(piece).base == LINEAR_REGISTER;
}

bool go_piece_offset(const struct arch *arch, const struct piece *piece, int64_t *offset)
{
	*offset = (int64_t)(piece_form(piece).offsets[0] - arguments_start(arch));
	return is_on_stack(piece) && !piece_form(piece).loads;
}

struct piece go_piece_at_offset(const struct arch *arch, uint64_t offset)
{
	return piece_of(PIECE_MEMORY,
			expr_register(arch->stack_pointer, arguments_start(arch) + offset));
}

static const expr *replace_origin(const expr *node, void *frame)
{
	return node->op == EXPR_REGISTER ? frame : node;
}

void go_pieces_rebase(struct location *location, const expr *frame)
{
	for (unsigned i = 0; i < location->count; i++) {
		struct piece *piece = &location->pieces[i];
		if (!is_on_stack(piece))
			continue;
		if (expr_is_based(frame, EXPR_REGISTER, NULL, NULL)) {
			piece->value = expr_rewrite(piece->value, replace_origin, (void *)frame);
		} else {
			piece->kind = PIECE_ABSENT;
			piece->absence = ABSENCE_NO_FRAME;
		}
	}
}
