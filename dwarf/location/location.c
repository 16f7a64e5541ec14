#include "dwarf/location/location.h"

struct value value_constant(uint64_t number)
{
	return (struct value){
		.base = VALUE_CONSTANT, .offsets = { number }, .scale = 1, .bits = 64
	};
}

struct value value_register(unsigned reg, uint64_t offset)
{
	struct value value = value_constant(offset);
	value.base = VALUE_REGISTER;
	value.reg = reg;
	return value;
}

struct value value_address(uint64_t address)
{
	struct value value = value_constant(address);
	value.base = VALUE_ADDRESS;
	return value;
}

bool value_is_constant(const struct value *value)
{
	return value->base == VALUE_CONSTANT && !value->loads;
}

void value_add(struct value *value, uint64_t offset)
{
	value->offsets[value->loads] += offset;
	if (offset)
		value->extension = EXTENSION_UNKNOWN;
}

enum absence value_load(struct value *value, unsigned address_size)
{
	if (value->scale != 1 || value->bits < address_size * 8)
		return ABSENCE_COMPUTED;
	if (value->loads == VALUE_LOADS_MOST)
		return ABSENCE_TOO_DEEP;
	value->offsets[++value->loads] = 0;
	value->bits = address_size * 8;
	value->extension = EXTENSION_ZERO;
	return ABSENCE_NONE;
}

struct piece piece_absent(enum absence absence)
{
	return (struct piece){ .kind = PIECE_ABSENT, .absence = absence, .bit_size = UINT64_MAX };
}

struct piece piece_of(enum piece_kind kind, struct value value)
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
	return piece_of(PIECE_VALUE, value_constant(number >> skip));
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
		value_add(&piece.value, (uint64_t)((int64_t)(piece.bit_skip - within_byte) / 8));
		piece.bit_skip = within_byte;
	} else if (piece.kind == PIECE_POINTER && piece.bit_skip) {
		piece = piece_absent(ABSENCE_OPTIMIZED_OUT);
	} else if (piece.kind == PIECE_VALUE && piece.bit_skip) {
		if (piece.bit_skip >= piece.value.bits ||
		    bit_size > piece.value.bits - piece.bit_skip)
			return piece_absent(ABSENCE_COMPUTED);
		if (value_is_constant(&piece.value))
			piece = piece_of(PIECE_VALUE,
					 value_constant(piece.value.offsets[0] >> piece.bit_skip));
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
