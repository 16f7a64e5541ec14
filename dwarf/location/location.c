#include "dwarf/location/location.h"

struct piece piece_absent(enum absence absence)
{
	return (struct piece){ .kind = PIECE_ABSENT,
			       .absence = absence,
			       .bit_size = UINT64_MAX,
			       .value = expr_constant(0) };
}

struct piece piece_of(enum piece_kind kind, const expr *value)
{
	return (struct piece){ .kind = kind, .value = value, .bit_size = UINT64_MAX };
}

void location_set(struct location *location, struct piece whole)
{
	location->count = 1;
	location->pieces[0] = whole;
}

static struct piece select_bytes(const struct piece *piece)
{
	struct reader reader = reader_start(piece->bytes, piece->bit_skip / 8);
	uint64_t skip = piece->bit_skip % 8;
	uint64_t number = reader_uint(&reader, (skip + MIN(piece->bit_size, 128) + 7) / 8);
	if (reader.failed)
		return piece_absent(ABSENCE_COMPUTED);
	return piece_of(PIECE_VALUE, expr_constant(number >> skip));
}

static struct piece narrow(struct piece piece, uint64_t bit_offset, uint64_t bit_size)
{
	piece.bit_skip += bit_offset;
	piece.bit_size = bit_size;
	if (piece.kind == PIECE_BYTES) {
		piece = select_bytes(&piece);
	} else if (piece.kind == PIECE_MEMORY) {
		/* Signed, as a negative index makes a negative offset. */
		uint64_t within_byte = piece.bit_skip % 8;
		piece.value = expr_offset(piece.value,
					  (uint64_t)((int64_t)(piece.bit_skip - within_byte) / 8));
		piece.bit_skip = within_byte;
	} else if (piece.kind == PIECE_POINTER && piece.bit_skip) {
		piece = piece_absent(ABSENCE_OPTIMIZED_OUT);
	} else if (piece.kind == PIECE_VALUE && piece.bit_skip) {
		if (piece.bit_skip >= 64 || bit_size > 64 - piece.bit_skip)
			return piece_absent(ABSENCE_COMPUTED);
		if (piece.value->op == EXPR_CONSTANT)
			piece = piece_of(PIECE_VALUE,
					 expr_constant(piece.value->number >> piece.bit_skip));
	}
	piece.bit_size = bit_size;
	return piece;
}

struct piece location_select(const struct location *location, uint64_t bit_offset,
			     uint64_t bit_size)
{
	for (unsigned i = 0; i < location->count; i++) {
		const struct piece *piece = &location->pieces[i];
		if (piece->bit_size == UINT64_MAX)
			return narrow(*piece, bit_offset, bit_size);
		if (bit_offset >= piece->bit_size)
			bit_offset -= piece->bit_size;
		else if (bit_size <= piece->bit_size - bit_offset || piece->kind == PIECE_ABSENT)
			return narrow(*piece, bit_offset, bit_size);
		else
			return piece_absent(ABSENCE_SPLIT);
	}
	return piece_absent(ABSENCE_OPTIMIZED_OUT);
}

/* How many bits there are from @bit_offset to the end of its piece. */
static uint64_t rest_of_piece(const struct location *location, uint64_t bit_offset)
{
	for (unsigned i = 0; i < location->count; i++) {
		if (bit_offset < location->pieces[i].bit_size)
			return location->pieces[i].bit_size - bit_offset;
		bit_offset -= location->pieces[i].bit_size;
	}
	return UINT64_MAX;
}

struct piece location_join(const struct location *location, uint64_t bit_offset, uint64_t bit_size)
{
	const expr *whole = expr_constant(0);
	for (uint64_t done = 0, size; done < bit_size; done += size) {
		size = MIN(bit_size - done, rest_of_piece(location, bit_offset + done));
		struct piece part = location_select(location, bit_offset + done, size);
		if (part.kind != PIECE_MEMORY && part.kind != PIECE_VALUE)
			return piece_absent(part.absence ? part.absence : ABSENCE_OPTIMIZED_OUT);
		if (part.bit_skip + size > 64)
			return piece_absent(ABSENCE_SPLIT);
		const expr *bits = part.value;
		if (part.kind == PIECE_MEMORY)
			bits = expr_load(bits, (unsigned)(part.bit_skip + size + 7) / 8,
					 SPACE_DEFAULT);
		bits = expr_binary(EXPR_SHIFT_RIGHT, bits, expr_constant(part.bit_skip));
		bits = expr_extend(bits, (unsigned)size, false);
		whole = expr_binary(EXPR_OR, whole,
				    expr_binary(EXPR_SHIFT_LEFT, bits, expr_constant(done)));
	}
	return piece_of(PIECE_VALUE, whole);
}

struct linear piece_form(const struct piece *piece)
{
	return linear_of(piece->value ? piece->value : expr_constant(0), sizeof(uint32_t));
}
