#include "dwarf/location/go_shape.h"

#include "dwarf/read/die_type.h"

enum {
	MAX_SPLIT_FIELDS = 4,
	MAX_SPLIT_POINTERS = 4,
	MAX_VISITED_TYPES = 4096,
};

struct survey {
	struct go_shape *shape;
	unsigned pointer_size;
	unsigned visited;
};

static void add_words(struct survey *survey, struct go_word word, uint64_t count)
{
	struct go_shape *shape = survey->shape;
	shape->alignment = MAX(shape->alignment, MIN(word.size, survey->pointer_size));
	shape->has_words &= shape->count + count <= MAX_GO_WORDS;
	for (uint64_t i = 0; shape->has_words && i < count; i++, word.offset += word.size) {
		shape->words[shape->count++] = word;
		shape->floats += word.is_float;
	}
}

static bool visit(struct survey *survey, struct type type, uint64_t offset, unsigned depth);

static bool visit_array(struct survey *survey, const struct type_info *info, uint64_t offset,
			unsigned depth)
{
	struct go_shape *shape = survey->shape;
	struct go_shape before = *shape;
	if (!visit(survey, info->target, offset, depth + 1))
		return false;
	/* An empty array adds nothing but the alignment of its element. */
	if (!info->count) {
		before.alignment = shape->alignment;
		*shape = before;
	}
	shape->has_words &= info->count <= 1;
	return true;
}

static bool visit_struct(struct survey *survey, struct type type, uint64_t offset, unsigned depth)
{
	g_autoptr(GArray) members = type_members(type);
	survey->shape->is_split &= members->len <= MAX_SPLIT_FIELDS;
	for (guint i = 0; i < members->len; i++) {
		const struct type_member *member = &g_array_index(members, struct type_member, i);
		if (!visit(survey, member->type, offset + member->bit_offset / 8, depth + 1))
			return false;
	}
	return true;
}

/* DWARF has strings, slices and interfaces as structs, and maps and channels as pointers. */
static bool visit(struct survey *survey, struct type type, uint64_t offset, unsigned depth)
{
	struct type_info info;
	type = type_resolve(type, &info);
	if (depth > TYPE_DEPTH_MOST || ++survey->visited > MAX_VISITED_TYPES)
		return false;
	if (info.kind == TYPE_ARRAY)
		return visit_array(survey, &info, offset, depth);
	if (info.kind == TYPE_STRUCT)
		return visit_struct(survey, type, offset, depth);
	struct die die = type_die(type);
	bool is_complex = die.unit && die_number(&die, DW_AT_encoding, 0) == DW_ATE_complex_float;
	struct go_word word = { offset, .is_float = is_complex || info.kind == TYPE_FLOAT };
	uint64_t size = info.kind == TYPE_FUNCTION ? survey->pointer_size : info.size;
	/* A 32-bit program has a 64-bit integer in two halves. */
	uint64_t count = is_complex || (!word.is_float && size > survey->pointer_size) ? 2 : 1;
	if (!size || size / count > sizeof(uint64_t) || size & (size - 1) || size < count)
		return false;
	word.size = (unsigned)(size / count);
	add_words(survey, word, count);
	return true;
}

bool go_shape_of(const struct arch *arch, struct type type, struct go_shape *shape)
{
	struct type_info info;
	type_resolve(type, &info);
	*shape = (struct go_shape){
		.size = info.kind == TYPE_FUNCTION ? arch->address_size : info.size,
		.alignment = 1,
		.has_words = true,
		.is_split = info.size <= (uint64_t)MAX_SPLIT_POINTERS * arch->address_size,
	};
	bool is_known = visit(&(struct survey){ shape, arch->address_size }, type, 0, 0);
	shape->is_split &= shape->has_words;
	return is_known;
}

void go_shape_locate(const struct go_shape *shape, const struct piece *pieces,
		     struct location *location)
{
	location_set(location, piece_absent(ABSENCE_OPTIMIZED_OUT));
	for (unsigned i = 0; i < MIN(shape->count, LOCATION_PIECES_MOST); i++) {
		uint64_t end = i + 1 < shape->count ? shape->words[i + 1].offset : shape->size;
		location->pieces[i] = pieces[i];
		location->pieces[i].bit_size = (end - shape->words[i].offset) * 8;
		location->count = i + 1;
	}
}
