#include "probe/values/go_runtime.h"

#include "dwarf/location/go_pieces.h"
#include "dwarf/read/die_type.h"
#include "dwarf/scope/type_names.h"

enum {
	AT_GO_RUNTIME_TYPE = 0x2904,
	EXTRA_STAR_BIT = 1, /* Of a type's flags: T shares the name of *T. */
	VARINT_BITS = 7,
	VARINT_RELEASE = 17, /* Before it, the length of a name had two bytes. */
};

bool go_runtime_find(const struct walker *walker, struct go_runtime *runtime)
{
	const struct symbol *start = symbol_table_find(walker->target->symbols, "runtime.types");
	const struct symbol *end = symbol_table_find(walker->target->symbols, "runtime.etypes");
	if (start && end)
		*runtime = (struct go_runtime){ walker, start->address,
						end->address - start->address };
	return start && end;
}

bool go_runtime_find_type(const struct go_runtime *runtime, const char *name, struct type *type,
			  const expr **address)
{
	g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(struct type));
	type_names_find(runtime->walker->target->debug, name, false, types);
	for (guint i = 0; i < types->len; i++) {
		*type = g_array_index(types, struct type, i);
		struct die entry = type_die(*type);
		/* It is an offset, or in older releases an address. */
		uint64_t place = die_number(&entry, AT_GO_RUNTIME_TYPE, 0);
		*address = expr_leaf(EXPR_LINK_ADDRESS, place < runtime->types_size
								? runtime->types_start + place
								: place);
		if (place)
			return true;
	}
	return false;
}

static const expr *read_member(const struct go_runtime *runtime, struct object object,
			       const char *ways)
{
	g_auto(failure) unused = { 0 };
	return object_enter(&object, ways) ? object_number(runtime->walker, &object, &unused)
					   : NULL;
}

static const expr *load_byte(const expr *address, uint64_t offset)
{
	return expr_load(expr_offset(address, offset), 1, SPACE_DEFAULT);
}

/* A name is a byte of flags, its length and its text. That of a type made by reflect lies
 * elsewhere. */
bool go_runtime_name_type(const struct go_runtime *runtime, const struct object *descriptor,
			  const expr **text, const expr **length)
{
	const expr *offset = read_member(runtime, *descriptor, "Str|str");
	const expr *flags = read_member(runtime, *descriptor, "TFlag|tflag");
	if (!offset || !flags)
		return false;
	const expr *start = expr_leaf(EXPR_LINK_ADDRESS, runtime->types_start);
	const expr *own = expr_binary(EXPR_SUBTRACT, descriptor->location.pieces[0].value, start);
	const expr *name =
		expr_guard(expr_binary(EXPR_LESS, own, expr_constant(runtime->types_size)),
			   expr_binary(EXPR_ADD, start, offset));
	const expr *first = load_byte(name, 1), *second = load_byte(name, 2);
	const expr *has_second = expr_binary(EXPR_SHIFT_RIGHT, first, expr_constant(VARINT_BITS));
	*length = expr_select(
		has_second,
		expr_binary(EXPR_OR, expr_extend(first, VARINT_BITS, false),
			    expr_binary(EXPR_SHIFT_LEFT, second, expr_constant(VARINT_BITS))),
		first);
	const struct unit *unit = runtime->walker->site->function.unit;
	uint64_t release = unit ? go_release_of(unit) : 0;
	if (release && release < VARINT_RELEASE) {
		has_second = expr_constant(1);
		*length = expr_binary(EXPR_OR,
				      expr_binary(EXPR_SHIFT_LEFT, first, expr_constant(CHAR_BIT)),
				      second);
	}
	const expr *star = expr_extend(
		expr_binary(EXPR_SHIFT_RIGHT, flags, expr_constant(EXTRA_STAR_BIT)), 1, false);
	*text = expr_binary(EXPR_ADD, expr_binary(EXPR_ADD, expr_offset(name, 2), has_second),
			    star);
	*length = expr_binary(EXPR_SUBTRACT, *length, star);
	return true;
}
