#include "probe/variables/object.h"

#include "dwarf/location/locate.h"
#include "dwarf/read/die_type.h"
#include "probe/variables/per_cpu.h"

enum {
	WORD_BITS = 64
};

struct object object_of_value(struct type type, const expr *value)
{
	struct object made = { type };
	location_set(&made.location, piece_of(PIECE_VALUE, value));
	return made;
}

struct object object_in_memory(struct type type, const expr *address)
{
	struct object made = { type };
	location_set(&made.location, piece_of(PIECE_MEMORY, address));
	return made;
}

struct piece object_piece(const struct object *object, uint64_t bits)
{
	return location_select(&object->location, object->bit_offset, bits);
}

static const expr *lack(const struct walker *walker, enum absence absence, failure *why)
{
	if (!why->code)
		failure_set_absence(why, absence, walker->target->arch);
	return expr_nothing();
}

const expr *object_number(const struct walker *walker, const struct object *object, failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	uint64_t bits = object->bit_size ? object->bit_size : info.size * CHAR_BIT;
	if (!bits || bits > WORD_BITS)
		return lack(walker, ABSENCE_COMPUTED, why);
	struct piece piece = object_piece(object, bits);
	bool is_plain = piece.kind == PIECE_VALUE && !piece.bit_skip;
	if (!is_plain)
		piece = location_join(&object->location, object->bit_offset, bits);
	if (piece.kind == PIECE_ABSENT)
		return lack(walker, piece.absence, why);
	/* Whoever loads through a pointer cuts it to size. */
	return info.kind == TYPE_POINTER ? piece.value
					 : expr_extend(piece.value, (unsigned)bits, info.is_signed);
}

const expr *object_address(const struct walker *walker, const struct object *object, failure *why)
{
	struct piece piece = object_piece(object, CHAR_BIT);
	if (piece.kind == PIECE_ABSENT)
		return lack(walker, piece.absence, why);
	if (piece.kind == PIECE_MEMORY && !piece.bit_skip && !object->bit_size &&
	    object->location.count == 1)
		return piece.value;
	if (!why->code)
		failure_set(why, FAILURE_SPLIT,
			    object->bit_size
				    ? "needs the address of a bitfield, which has none"
				    : "needs the address of something that is not in memory");
	return expr_nothing();
}

static bool follow_implicit(const struct walker *walker, struct object *object,
			    const struct piece *pointer)
{
	uint64_t offset = pointer->pointee.offset;
	pointee_locate(walker->target->debug, walker->site, pointer, &object->location);
	object->bit_offset = offset * 8;
	return true;
}

/* Makes @object the memory that its value, taken as an address, points to. */
static bool follow_address(const struct walker *walker, struct object *object, failure *why)
{
	const struct arch *arch = walker->target->arch;
	unsigned bits = arch->address_size * 8;
	struct piece piece = object_piece(object, bits);
	if (piece.kind == PIECE_POINTER)
		return follow_implicit(walker, object, &piece);
	if (piece.absence == ABSENCE_SPLIT)
		piece = location_join(&object->location, object->bit_offset, bits);
	if (piece.kind == PIECE_ABSENT)
		return failure_set_absence(why, piece.absence, arch);
	if (object->bit_size || (piece.kind == PIECE_MEMORY && piece.bit_skip))
		return failure_set_absence(why, ABSENCE_COMPUTED, arch);
	piece.value =
		piece.kind == PIECE_MEMORY
			? expr_load(piece.value, arch->address_size, SPACE_DEFAULT)
			: expr_binary(EXPR_SHIFT_RIGHT, piece.value, expr_constant(piece.bit_skip));
	/* Where a cast has kept a null pointer null, reading just beside it fails as well. */
	const expr *base = NULL, *const *choice = piece.value->operands;
	if (piece.value->op == EXPR_SELECT && choice[2] == expr_constant(0))
		expr_split_offset(choice[1], &base);
	if (base && base == choice[0])
		piece.value = choice[1];
	if (piece.value == expr_constant(0))
		return failure_set(why, FAILURE_NULL,
				   "goes through a pointer that is always NULL here");
	location_set(&object->location, piece_of(PIECE_MEMORY, piece.value));
	object->bit_offset = 0;
	return true;
}

bool object_follow(const struct walker *walker, struct object *object, failure *why)
{
	struct type_info info;
	type_resolve(object->type, &info);
	if (info.base == POINTER_PER_CPU ||
	    per_cpu_is_declared(walker->target, &object->declaration))
		return failure_set(
			why, FAILURE_PER_CPU,
			"goes through a per-CPU pointer, and does not say which CPU's copy is meant");
	if (info.base == POINTER_SEGMENT)
		return failure_set(
			why, FAILURE_TYPE,
			"goes through a pointer into a segment, whose start a probe cannot read");
	if (!follow_address(walker, object, why))
		return false;
	object->type = info.target;
	object->declaration.unit = NULL;
	/* A reference stands for what it refers to. */
	if (info.kind != TYPE_REFERENCE)
		object->name = object->owner = NULL;
	return true;
}

void object_enter_member(struct object *object, const struct type_member *member)
{
	struct type_info outer;
	type_resolve(object->type, &outer);
	object->type = member->type;
	object->bit_offset += member->bit_offset;
	object->bit_size = member->bit_size;
	object->declaration = type_die(member->entry);
	object->name = member->name;
	object->owner = outer.name ? outer.name : object->owner;
}

static bool enter_way(struct object *object, const char *way)
{
	g_auto(GStrv) names = g_strsplit(way, ".", 0);
	for (char **name = names; *name; name++) {
		struct type_member member;
		if (!type_find_member(object->type, *name, &member) || member.offset_unknown ||
		    member.is_static)
			return false;
		object_enter_member(object, &member);
	}
	return true;
}

bool object_enter(struct object *object, const char *ways)
{
	g_auto(GStrv) each = g_strsplit(ways, "|", 0);
	for (char **way = each; *way; way++) {
		struct object inner = *object;
		if (enter_way(&inner, *way)) {
			*object = inner;
			return true;
		}
	}
	return false;
}

void object_add_guard(struct object *object, const expr *condition)
{
	object->guard =
		object->guard ? expr_select(object->guard, condition, expr_constant(0)) : condition;
}

bool object_refuse_type(const struct object *object, const char *path, const char *wrong,
			failure *why)
{
	g_autofree char *name = type_name(object->type);
	return failure_set(why, FAILURE_TYPE, "cannot be followed: '%s' has type %s, which is %s",
			   path, name, wrong);
}

unsigned type_language(struct type type)
{
	struct die entry = type_die(type);
	if (!entry.unit)
		return 0;
	return unit_is_cxx(entry.unit) ? DW_LANG_C_plus_plus : entry.unit->language;
}
