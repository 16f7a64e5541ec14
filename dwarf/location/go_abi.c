/*
 * Go gives each word of an argument the next integer or float register. An argument that does not
 * fit those that are left, or that holds an array, goes on the stack whole. Results start again
 * with the first register. The stack convention (ABI0) is the same with no registers:
 *
 *     func f(id int32, name string, pair [2]int) (int, error)
 *
 *                  id     name         pair      results
 *     registers    AX     BX, CX       stack+0   AX; BX, CX
 *     stack        +0     +8, +16      +24       +40; +48, +56
 *
 * That needs the whole signature, and DWARF may not have it. It never lists the dictionary of a
 * generic function, and before Go 1.22 no parameter or receiver that is `_` or has no name. Two
 * things show what is missing: DWARF's own places at the entry, where they name every word, and
 * the size of all arguments, which the runtime's table has. What they leave in doubt is not placed.
 */
#include "dwarf/location/go_abi.h"

#include "dwarf/location/go_pieces.h"
#include "dwarf/read/die_type.h"
#include "elf/go_code.h"

enum {
	MAX_ARGUMENTS = 1024,
	LACKS_REGISTER_RESULTS = 17,
	DICTIONARY_FOLLOWS_RECEIVER_SINCE = 20,
	ALL_PARAMETERS_LISTED_SINCE = 22,
};

struct convention {
	const unsigned *registers;
	unsigned integers;
	unsigned floats;
};

static struct convention register_convention(const struct arch *arch)
{
	/* AX, BX, CX, DI, SI and R8 to R11. */
	static const unsigned x86_64[] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };
	static const unsigned arm64[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	if (arch->machine == EM_X86_64)
		return (struct convention){ x86_64, G_N_ELEMENTS(x86_64), 15 };
	if (arch->machine == EM_AARCH64)
		return (struct convention){ arm64, G_N_ELEMENTS(arm64), 16 };
	return (struct convention){ 0 };
}

/* The state of handing out places, from the first argument to the last. */
struct layout {
	const struct arch *arch;
	struct convention convention;
	uint64_t entry;
	GArray *arguments;
	unsigned integers, floats; /* Taken so far. */
	uint64_t stack, spill;
	guint unconfirmed;  /* The first argument after the last one that DWARF has placed. */
	bool lists_all;	    /* Whether DWARF has the parameters without a name. */
	bool has_spill_gap; /* Padding, in which a small missing parameter would go unnoticed. */
	bool lacks_some;    /* Whether DWARF's places have shown that a parameter is missing. */
};

static struct go_argument *argument_at(const struct layout *layout, guint index)
{
	return &g_array_index(layout->arguments, struct go_argument, index);
}

static uint64_t align(uint64_t offset, uint64_t alignment)
{
	return (offset + alignment - 1) & -alignment;
}

bool go_abi_lists_results(const struct unit *unit)
{
	return go_release_of(unit) != LACKS_REGISTER_RESULTS || !strstr(unit->producer, "regabi");
}

/* Whether DWARF has all of its integer words in a run of the convention's registers, and where. */
static bool is_described_in_registers(const struct layout *layout,
				      const struct go_argument *argument, unsigned *first)
{
	struct location pieces;
	go_pieces_at(layout->arch, &argument->die, layout->entry, &pieces);
	const struct convention *convention = &layout->convention;
	unsigned seen = 0;
	*first = layout->integers;
	for (unsigned i = 0; i < pieces.count; i++) {
		const struct piece *piece = &pieces.pieces[i];
		if (piece->kind != PIECE_VALUE)
			continue;
		while (!seen && *first < convention->integers &&
		       convention->registers[*first] != piece_form(piece).reg)
			++*first;
		if (*first + seen >= convention->integers ||
		    convention->registers[*first + seen++] != piece_form(piece).reg)
			return false;
	}
	return seen && seen == argument->shape.count - argument->shape.floats;
}

/* Whether DWARF shows where it starts on the stack. One piece may be any word of a split type. */
static bool is_described_on_stack(const struct layout *layout, const struct go_argument *argument,
				  uint64_t *start)
{
	struct location pieces;
	int64_t offset;
	go_pieces_at(layout->arch, &argument->die, layout->entry, &pieces);
	if (!pieces.count || !go_piece_offset(layout->arch, pieces.pieces, &offset) || offset < 0)
		return false;
	*start = (uint64_t)offset;
	if (*start < layout->stack)
		return false;
	if (pieces.count == 1 && (go_pieces_are_fixed(&argument->die) || !argument->shape.is_split))
		return true;
	for (unsigned i = 0; i < MIN(pieces.count, argument->shape.count); i++)
		if (!go_piece_offset(layout->arch, &pieces.pieces[i], &offset) ||
		    (uint64_t)offset != *start + argument->shape.words[i].offset)
			return false;
	return pieces.count == argument->shape.count;
}

static bool fits_registers(const struct layout *layout, const struct go_shape *shape)
{
	return shape->size && shape->has_words &&
	       layout->integers + shape->count - shape->floats <= layout->convention.integers &&
	       layout->floats + shape->floats <= layout->convention.floats;
}

/* For parameters that DWARF lacks. The size of all arguments will show if they were no words. */
static void skip_registers(struct layout *layout, unsigned count)
{
	unsigned word = layout->arch->address_size;
	layout->integers += count;
	layout->spill = align(layout->spill, word) + (uint64_t)count * word;
}

/* A missing parameter lies somewhere on the stack before the one at @index. */
static void doubt_since_confirmed(struct layout *layout, guint index)
{
	layout->lacks_some = true;
	for (guint i = layout->unconfirmed; i < index; i++)
		argument_at(layout, i)->has_offset = false;
}

static void take_registers(struct layout *layout, guint index)
{
	struct go_argument *argument = argument_at(layout, index);
	const struct go_shape *shape = &argument->shape;
	unsigned first;
	argument->is_placed = argument->is_result || shape->count == shape->floats;
	if (!argument->is_placed && is_described_in_registers(layout, argument, &first)) {
		argument->is_placed = true;
		if (first > layout->integers) {
			layout->lacks_some = true;
			skip_registers(layout, first - layout->integers);
		}
	}
	argument->first_register = layout->integers;
	layout->integers += shape->count - shape->floats;
	layout->floats += shape->floats;
	if (argument->is_result)
		return;
	argument->offset = align(layout->spill, shape->alignment);
	layout->has_spill_gap |= argument->offset != layout->spill;
	layout->spill = argument->offset + shape->size;
}

static void take_stack(struct layout *layout, guint index)
{
	struct go_argument *argument = argument_at(layout, index);
	uint64_t start;
	argument->offset = align(layout->stack, argument->shape.alignment);
	if (!argument->is_result && is_described_on_stack(layout, argument, &start)) {
		if (start != argument->offset)
			doubt_since_confirmed(layout, index);
		argument->offset = start;
		argument->is_placed = true;
		layout->unconfirmed = index + 1;
	}
	layout->stack = argument->offset + argument->shape.size;
}

static void take_place(struct layout *layout, guint index)
{
	struct go_argument *argument = argument_at(layout, index);
	argument->in_registers = fits_registers(layout, &argument->shape);
	argument->has_offset = true;
	if (argument->in_registers)
		take_registers(layout, index);
	else
		take_stack(layout, index);
}

/* Which parameter the dictionary of a generic function precedes, or G_MAXUINT if it has none. */
static guint dictionary_index(const struct die *function)
{
	const char *name = die_name(function);
	const char *end = name && strstr(name, "[go.shape.") ? strrchr(name, ']') : NULL;
	if (!end)
		return G_MAXUINT;
	if (!end[1])
		return 0;
	/* What follows is a method, as in (*T[...]).Put, or a closure, as in F[...].func1. */
	const char *last = strchr(end, '.');
	if (!last || strpbrk(last + 1, ".-") ||
	    g_regex_match_simple("^\\.(func|gowrap|deferwrap)[0-9]+$", last, 0, 0))
		return G_MAXUINT;
	return go_release_of(function->unit) >= DICTIONARY_FOLLOWS_RECEIVER_SINCE;
}

static void take_dictionary(struct layout *layout)
{
	unsigned word = layout->arch->address_size;
	if (layout->integers < layout->convention.integers) {
		layout->has_spill_gap |= layout->spill % word;
		skip_registers(layout, 1);
	} else {
		layout->stack = align(layout->stack, word) + word;
	}
}

/* Returns the size of all arguments, results and places for spilling. */
static uint64_t lay_out(struct layout *layout, guint dictionary)
{
	unsigned word = layout->arch->address_size;
	guint count = layout->arguments->len;
	guint index = 0;
	for (;; index++) {
		if (index == dictionary)
			take_dictionary(layout);
		if (index == count || argument_at(layout, index)->is_result)
			break;
		take_place(layout, index);
	}
	layout->stack = align(layout->stack, word);
	layout->integers = layout->floats = 0;
	for (; index < count; index++)
		take_place(layout, index);
	layout->has_spill_gap |= layout->spill % word;
	uint64_t spill_start = align(layout->stack, word);
	for (guint i = 0; i < count; i++)
		if (argument_at(layout, i)->in_registers)
			argument_at(layout, i)->offset += spill_start;
	return spill_start + align(layout->spill, word);
}

/*
 * A missing parameter that moves a word-aligned one moves the end of the arguments too. One that
 * moves a smaller one, or takes a register, may only fill padding and leave the size as it is.
 */
static bool size_confirms(const struct layout *layout, const struct go_argument *argument)
{
	if (layout->lists_all || argument->is_result)
		return true;
	if (argument->in_registers)
		return !layout->has_spill_gap && !layout->lacks_some;
	return argument->shape.alignment == layout->arch->address_size;
}

static void confirm(const struct layout *layout, bool has_right_size)
{
	for (guint i = 0; i < layout->arguments->len; i++) {
		struct go_argument *argument = argument_at(layout, i);
		argument->has_offset &= has_right_size && size_confirms(layout, argument);
		argument->is_placed |= argument->has_offset;
		if (argument->is_result && !go_abi_lists_results(argument->die.unit))
			argument->is_placed = false;
		if (!argument->in_registers)
			argument->has_offset = argument->is_placed;
	}
}

static bool is_listed(const GArray *arguments, const struct die *parameter)
{
	const char *name = die_name(parameter);
	for (guint i = 0; name && i < arguments->len; i++)
		if (!g_strcmp0(name,
			       die_name(&g_array_index(arguments, struct go_argument, i).die)))
			return true;
	return false;
}

/* False if a type is unknown. Some releases list a result twice. */
static bool list_arguments(const struct arch *arch, const struct die *function, bool results,
			   GArray *arguments)
{
	bool are_known = true;
	struct die die;
	for (bool more = die_child(function, &die); more; more = die_next(&die)) {
		if (die_tag(&die) != DW_TAG_formal_parameter ||
		    results != (die_number(&die, DW_AT_variable_parameter, 0) != 0) ||
		    is_listed(arguments, &die))
			continue;
		if (arguments->len == MAX_ARGUMENTS)
			return false;
		struct go_argument argument = { .die = die, .is_result = results };
		are_known &= go_shape_of(arch, die_type(&die), &argument.shape);
		g_array_append_val(arguments, argument);
	}
	return are_known;
}

static bool has_size(debug_info *info, uint64_t entry, uint64_t size)
{
	struct go_table table;
	struct go_function function;
	return go_table_open(&table, debug_info_code(info), debug_info_symbols(info)) &&
	       go_table_find(&table, entry, &function) && function.argument_bytes >= 0 &&
	       align((uint64_t)function.argument_bytes, table.pointer_size) == size;
}

struct die go_abi_declaration(debug_info *info, const struct die *function)
{
	const symbol_table *symbols = debug_info_symbols(info);
	struct die child;
	uint64_t entry;
	uint32_t view;
	if (function->unit->language != DW_LANG_Go || die_child(function, &child) ||
	    !die_entry(function, &entry, &view))
		return *function;
	const struct symbol *own = symbol_table_at(symbols, entry);
	const char *name = own ? symbol_name(symbols, own) : "";
	if (!g_str_has_suffix(name, GO_STACK_SUFFIX))
		return *function;
	g_autofree char *plain = g_strndup(name, strlen(name) - strlen(GO_STACK_SUFFIX));
	const struct symbol *twin = symbol_table_find(symbols, plain);
	struct die wrapper;
	return twin && debug_info_function_at(info, twin->address, &wrapper) ? wrapper : *function;
}

GArray *go_abi_arguments(debug_info *info, const struct die *function)
{
	struct layout layout = {
		.arch = debug_info_arch(info),
		.arguments = g_array_new(FALSE, FALSE, sizeof(struct go_argument)),
	};
	struct die declaration = go_abi_declaration(info, function);
	bool are_known = list_arguments(layout.arch, &declaration, false, layout.arguments);
	are_known &= list_arguments(layout.arch, &declaration, true, layout.arguments);
	uint32_t view;
	if (!are_known || !die_entry(function, &layout.entry, &view))
		return layout.arguments;
	if (!go_code_uses_stack_convention(debug_info_symbols(info), layout.entry))
		layout.convention = register_convention(layout.arch);
	layout.lists_all = go_release_of(declaration.unit) >= ALL_PARAMETERS_LISTED_SINCE;
	uint64_t size = lay_out(&layout, dictionary_index(function));
	confirm(&layout, has_size(info, layout.entry, size));
	return layout.arguments;
}

void go_abi_locate(const struct arch *arch, const struct go_argument *argument,
		   struct location *location)
{
	if (!argument->is_placed) {
		location_set(location, piece_absent(ABSENCE_CONVENTION));
		return;
	}
	const unsigned *registers = register_convention(arch).registers;
	if (!argument->in_registers || !registers) {
		location_set(location, go_piece_at_offset(arch, argument->offset));
		return;
	}
	struct piece pieces[MAX_GO_WORDS];
	const unsigned *next = registers + argument->first_register;
	for (unsigned i = 0; i < argument->shape.count; i++)
		pieces[i] = argument->shape.words[i].is_float
				    ? piece_absent(ABSENCE_REGISTER)
				    : piece_of(PIECE_VALUE, expr_register(*next++, 0));
	go_shape_locate(&argument->shape, pieces, location);
}
