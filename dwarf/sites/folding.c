#include "dwarf/sites/folding.h"

#include "code/references.h"
#include "dwarf/index/index.h"
#include "dwarf/read/unit_set.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/instances.h"
#include "elf/demangle.h"
#include "elf/qualified_name.h"

enum {
	MAX_THUNK_BYTES = 24
};

struct thunk {
	const struct symbol *symbol;
	uint64_t target;
	uint32_t definition; /* Its offset in the unit. */
};

/* The name as the source has it: with scopes and parameters, and without a clone's suffix. */
static char *source_name(const char *symbol)
{
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, ".@"));
	char *signature = demangle(bare, DEMANGLE_SIGNATURE);
	return signature ? signature : g_steal_pointer(&bare);
}

/* GCC gives a C++ function of one file no linkage name. */
static bool defines(const struct die *definition, const char *name)
{
	const char *linkage = die_linkage_name(definition);
	g_autofree char *own = linkage ? source_name(linkage) : die_qualified_name(definition);
	if (linkage || !own || unit_is_c(definition->unit))
		return !g_strcmp0(own, name);
	g_autoptr(qualified_name) parsed = qualified_name_parse(own);
	return qualified_name_matches(parsed, name);
}

static bool is_link_time_unit(const struct unit *unit)
{
	return unit->producer && g_str_has_prefix(unit->producer, "GNU GIMPLE");
}

bool folding_has_code(const struct die *definition)
{
	uint64_t entry;
	uint32_t view;
	return die_entry(definition, &entry, &view) && entry > 1;
}

/*
 * A symbol may be an alias, while another file has an unused or overridden function of that name.
 * So what the linker dropped must have had the right size, and what GCC dropped must be its own.
 */
static bool was_folded_into(const struct die *definition, const struct symbol *symbol,
			    const struct die *function)
{
	if (definition->abbrev->flags & ABBREV_CODE)
		return die_has_address(definition, symbol->address) ||
		       (!folding_has_code(definition) &&
			(die_linkage_name(definition) ||
			 die_number(definition, DW_AT_high_pc, 0) == symbol->size));
	/* A C library's header may have an inline function with the name of an exported alias. */
	if (die_number(definition, DW_AT_inline, 0) && unit_is_c(definition->unit) &&
	    (die_number(definition, DW_AT_external, 0) || symbol->binding != SYMBOL_LOCAL))
		return false;
	return definition->unit == die_abstract(function).unit || is_link_time_unit(function->unit);
}

static bool same_position(const struct die *left, const struct die *right)
{
	struct source_position a = die_declared_at(left), b = die_declared_at(right);
	return a.line == b.line && !g_strcmp0(a.path, b.path);
}

/* A constructor's variants have one name, and a header's function is defined in many units. */
static void add_once(GArray *folded, const char *symbol, uint64_t address, const char *name,
		     const struct die *definition)
{
	for (guint i = 0; i < folded->len; i++) {
		const struct folded_function *known =
			&g_array_index(folded, struct folded_function, i);
		g_autofree char *other = source_name(known->symbol);
		if (g_str_equal(other, name) &&
		    (die_linkage_name(definition) || same_position(&known->definition, definition)))
			return;
	}
	g_array_append_vals(folded, &(struct folded_function){ symbol, address, *definition }, 1);
}

static void add_definitions(debug_info *info, const struct die *function,
			    const struct symbol *symbol, GArray *folded)
{
	const char *mangled = symbol_name(debug_info_symbols(info), symbol);
	g_autofree char *name = source_name(mangled);
	g_autofree char *key = qualified_name_key(name);
	if (defines(function, name))
		add_once(folded, mangled, symbol->address, name, function);
	struct index_entries entries = index_find(debug_info_index(info), key);
	for (size_t i = 0; i < entries.count; i++) {
		const struct index_entry *entry = &entries.items[i];
		struct die die;
		if ((entry->kind == ENTRY_INLINED
			     ? entry->unit != function->unit->number
			     : entry->kind != ENTRY_BODY && entry->kind != ENTRY_UNPLACED) ||
		    !die_at(unit_set_get(debug_info_units(info), entry->unit), entry->die, &die))
			continue;
		if (entry->kind == ENTRY_INLINED)
			die = die_abstract(&die);
		if (was_folded_into(&die, symbol, function) && defines(&die, name))
			add_once(folded, mangled, symbol->address, name, &die);
	}
}

/* Past its landing pad and a kernel's call of ftrace. */
static uint64_t read_thunk(debug_info *info, const struct symbol *symbol)
{
	if (!symbol || symbol->kind != SYMBOL_FUNCTION || symbol->size > MAX_THUNK_BYTES)
		return 0;
	const struct symbol *fentry = symbol_table_find(debug_info_symbols(info), "__fentry__");
	struct code code = { debug_info_arch(info)->machine, symbol->address,
			     elf_file_bytes_at(debug_info_code(info), symbol->address) };
	code.bytes.size = MIN(code.bytes.size, symbol->size);
	size_t padding = instruction_entry_padding(&code, fentry ? fentry->address : 0);
	if (padding >= code.bytes.size)
		return 0;
	code.address += padding;
	code.bytes = (struct bytes){ code.bytes.data + padding, code.bytes.size - padding };
	return references_read_jump(&code);
}

bool folding_find_thunk_target(debug_info *info, uint64_t address, struct die *function)
{
	const struct symbol *symbol = symbol_table_at(debug_info_symbols(info), address);
	uint64_t target = symbol && symbol->address == address ? read_thunk(info, symbol) : 0;
	return target && debug_info_function_at(info, target, function);
}

static bool may_have_thunk(const struct die *die)
{
	struct attribute external;
	unsigned flags = die->abbrev->flags;
	return die_tag(die) == DW_TAG_subprogram && !(flags & (ABBREV_CODE | ABBREV_DECLARATION)) &&
	       (!(flags & ABBREV_INLINE) || flags & ABBREV_ORIGIN ||
		die_own_attribute(die, DW_AT_external, &external));
}

static void note_thunks(debug_info *info, const struct die *definition, GArray *thunks)
{
	const char *name = die_linkage_name(definition);
	name = name ? name : die_name(definition);
	g_autoptr(GPtrArray) symbols =
		name ? symbol_table_named(debug_info_symbols(info), name) : NULL;
	for (guint i = 0; symbols && i < symbols->len; i++) {
		const struct symbol *symbol = symbols->pdata[i];
		struct thunk thunk = { symbol, read_thunk(info, symbol), definition->offset };
		struct die own;
		if (thunk.target && !debug_info_function_at(info, symbol->address, &own))
			g_array_append_val(thunks, thunk);
	}
}

/* The struct thunk of each in @unit, which is searched once. */
static const GArray *list_thunks(debug_info *info, struct unit *unit)
{
	GArray *thunks = g_hash_table_lookup(debug_info_thunks(info), unit->bytes.data);
	if (thunks)
		return thunks;
	thunks = g_array_new(FALSE, FALSE, sizeof(struct thunk));
	g_hash_table_insert(debug_info_thunks(info), (void *)unit->bytes.data, thunks);
	struct die die;
	for (bool more = unit_root(unit, &die) && die_child(&die, &die); more;
	     more = die_next(&die))
		if (may_have_thunk(&die))
			note_thunks(info, &die, thunks);
	return thunks;
}

static unsigned count_parameters(const struct die *function)
{
	struct die child = die_abstract(function);
	unsigned count = 0;
	for (bool more = die_child(&child, &child); more; more = die_next(&child))
		count += die_tag(&child) == DW_TAG_formal_parameter;
	return count;
}

/*
 * Of two identical wrappers, GCC describes only one, and the other looks like a thunk of what they
 * call. Their calls are true calls of that.
 */
static bool has_wrapper(debug_info *info, const struct site *entry)
{
	struct die die;
	struct site other;
	for (bool more = unit_root(entry->function.unit, &die) && die_child(&die, &die); more;
	     more = die_next(&die))
		if (die_tag(&die) == DW_TAG_subprogram && die.abbrev->flags & ABBREV_CODE &&
		    site_at_entry(info, &die, &die, &other) &&
		    read_thunk(info, symbol_table_at(debug_info_symbols(info), other.address)) ==
			    entry->address)
			return true;
	return false;
}

static void add_thunks(debug_info *info, const struct site *entry, GArray *folded)
{
	struct unit *unit = is_link_time_unit(entry->function.unit)
				    ? die_abstract(&entry->function).unit
				    : entry->function.unit;
	const GArray *thunks = unit_is_from_gcc(unit) ? list_thunks(info, unit) : NULL;
	for (guint i = 0; thunks && i < thunks->len; i++) {
		const struct thunk *thunk = &g_array_index(thunks, struct thunk, i);
		struct folded_function one = { symbol_name(debug_info_symbols(info), thunk->symbol),
					       thunk->symbol->address };
		if (thunk->target == entry->address &&
		    die_at(unit, thunk->definition, &one.definition) &&
		    !same_position(&one.definition, &entry->function) &&
		    count_parameters(&one.definition) == count_parameters(&entry->function) &&
		    !has_wrapper(info, entry))
			g_array_append_val(folded, one);
	}
}

bool folding_may_skip_thunks(const struct die *caller, const struct die *function)
{
	return caller->unit == function->unit ||
	       (is_link_time_unit(caller->unit) && is_link_time_unit(function->unit));
}

bool folding_has_aliases(debug_info *info, const struct die *function)
{
	const symbol_table *symbols = debug_info_symbols(info);
	uint64_t entry;
	return function_entry(info, function, &entry) &&
	       symbol_table_seek(symbols, entry + 1) - symbol_table_seek(symbols, entry) > 1;
}

GArray *folding_list(debug_info *info, const struct die *function)
{
	const symbol_table *symbols = debug_info_symbols(info);
	struct site entry;
	if (function->unit->language == DW_LANG_Mips_Assembler ||
	    !site_at_entry(info, function, function, &entry))
		return NULL;
	size_t first = symbol_table_seek(symbols, entry.address);
	size_t end = symbol_table_seek(symbols, entry.address + 1);
	g_autoptr(GArray) folded = g_array_new(FALSE, FALSE, sizeof(struct folded_function));
	for (size_t i = first; end - first > 1 && i < end; i++)
		if (symbol_table_get(symbols, i)->kind == SYMBOL_FUNCTION)
			add_definitions(info, function, symbol_table_get(symbols, i), folded);
	if (!folded->len && first < end) {
		struct folded_function own = { symbol_name(symbols,
							   symbol_table_get(symbols, first)),
					       entry.address, *function };
		g_array_append_val(folded, own);
	}
	add_thunks(info, &entry, folded);
	return folded->len > 1 ? g_steal_pointer(&folded) : NULL;
}

typedef bool die_test(const struct die *die, const void *data);

/* Searches the blocks and inlined copies of @scope. */
static bool find_inside(const struct die *scope, die_test *test, const void *data, unsigned depth,
			struct die *found)
{
	struct die child;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &child); more;
	     more = die_next(&child)) {
		*found = child;
		if (test(&child, data) ||
		    ((die_is_block(&child) || die_tag(&child) == DW_TAG_inlined_subroutine) &&
		     find_inside(&child, test, data, depth + 1, found)))
			return true;
	}
	return false;
}

static bool is_copy_like(const struct die *die, const void *copy)
{
	return die_tag(die) == DW_TAG_inlined_subroutine && same_position(die, copy);
}

/* GCC folds before it inlines, and only functions that make the same calls. */
bool folding_may_inline(const struct folded_function *other, const struct die *copy)
{
	struct die found;
	return !(other->definition.abbrev->flags & ABBREV_CODE) ||
	       find_inside(&other->definition, is_copy_like, copy, 0, &found);
}

static bool has_address(const struct die *die, unsigned name, uint64_t address)
{
	struct attribute attribute;
	return die_own_attribute(die, name, &attribute) && attribute_address(&attribute) == address;
}

static bool is_call_site(const struct die *die, const void *data)
{
	const struct list_entry *call = data;
	if (die_tag(die) == DW_TAG_GNU_call_site)
		return has_address(die, DW_AT_low_pc, call->high);
	return die_tag(die) == DW_TAG_call_site &&
	       (has_address(die, DW_AT_call_return_pc, call->high) ||
		has_address(die, DW_AT_call_pc, call->low));
}

const struct folded_function *folding_find_callee(debug_info *info, const GArray *folded,
						  uint64_t address, unsigned size)
{
	struct die caller, call, origin;
	if (!debug_info_function_at(info, address, &caller) ||
	    !find_inside(&caller, is_call_site, &(struct list_entry){ address, address + size }, 0,
			 &call) ||
	    (!die_reference(&call, DW_AT_call_origin, &origin) && !die_origin(&call, &origin)))
		return NULL;
	origin = die_abstract(&origin);
	const struct folded_function *named = NULL;
	unsigned namesakes = 0;
	for (guint i = 0; i < folded->len; i++) {
		const struct folded_function *one =
			&g_array_index(folded, struct folded_function, i);
		struct die definition = die_abstract(&one->definition);
		g_autofree char *name = source_name(one->symbol);
		if (die_equal(&definition, &origin))
			return one;
		if (defines(&origin, name)) {
			named = one;
			namesakes++;
		}
	}
	return namesakes == 1 ? named : NULL;
}
