#include "dwarf/scan.h"

#include <inttypes.h>

#include "base/error.h"
#include "dwarf/file_table.h"
#include "dwarf/lists.h"
#include "elf/qualified_name.h"

enum {
	NO_NAME = UINT32_MAX,
	RANGES_MOST = 1 << 16,
	/* Queries read a function whole. The kernel's largest takes a few hundred KiB. */
	FUNCTION_BYTES_MOST = 8 << 20
};

void scanner_init(struct scanner *scanner, struct unit_set *units)
{
	*scanner =
		(struct scanner){ units, g_string_chunk_new(1 << 16), g_hash_table_new(NULL, NULL),
				  g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
}

void scanner_clear(struct scanner *scanner)
{
	unit_set_free(scanner->units);
	g_string_chunk_free(scanner->strings);
	g_hash_table_unref(scanner->declared);
	g_hash_table_unref(scanner->origins);
	g_hash_table_unref(scanner->paths);
}

void scanned_unit_clear(struct scanned_unit *found)
{
	g_clear_pointer(&found->names, g_array_unref);
	g_clear_pointer(&found->entries, g_array_unref);
	g_clear_pointer(&found->ranges, g_array_unref);
}

/* The name that @die is indexed by, in memory that outlives its unit. */
static const char *key_of(struct scanner *scanner, const struct die *die)
{
	const char *name = die_name(die);
	if (!name)
		return NULL;
	const struct unit *unit = die->unit;
	if (!unit_is_c(unit) && unit->language != DW_LANG_Go &&
	    (strchr(name, '<') || g_str_has_prefix(name, "operator"))) {
		g_autofree char *key = qualified_name_key(name);
		return g_string_chunk_insert_const(scanner->strings, key);
	}
	return unit->split ? g_string_chunk_insert_const(scanner->strings, name) : name;
}

static uint32_t add_name(struct scanner *scanner, struct scanned_name name)
{
	name.hash = g_str_hash(name.text);
	g_array_append_val(scanner->found->names, name);
	return scanner->found->names->len - 1;
}

static void add_entry(struct scanner *scanner, struct index_entry entry)
{
	if (entry.unit != NO_NAME)
		g_array_append_val(scanner->found->entries, entry);
}

/* A unit inlines the same function many times, so each origin is named once. */
static uint32_t name_function(struct scanner *scanner, const struct die *die)
{
	struct attribute attribute;
	struct die origin = *die;
	if (die->abbrev->flags & ABBREV_ORIGIN &&
	    die_own_attribute(die, DW_AT_abstract_origin, &attribute) &&
	    !attribute_reference(&attribute, &origin))
		return NO_NAME;
	const uint8_t *identity = origin.unit->bytes.data + origin.offset;
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(scanner->origins, identity));
	if (known)
		return known - 1;

	struct scanned_name name = { key_of(scanner, &origin) };
	if (!name.text)
		return NO_NAME;
	struct source_position declared = die_declared_at(&origin);
	guint same_file = GPOINTER_TO_UINT(g_hash_table_lookup(scanner->paths, declared.path));
	if (same_file) {
		const struct scanned_name *other =
			&g_array_index(scanner->found->names, struct scanned_name, same_file - 1);
		name.path = other->path;
		name.path_hash = other->path_hash;
	} else if (declared.path) {
		name.path = g_string_chunk_insert_const(scanner->strings, declared.path);
		name.path_hash = g_str_hash(name.path);
		g_hash_table_insert(scanner->paths, (void *)declared.path,
				    GUINT_TO_POINTER(scanner->found->names->len + 1));
	}
	name.line = declared.line;
	uint32_t number = add_name(scanner, name);
	g_hash_table_insert(scanner->origins, (void *)identity, GUINT_TO_POINTER(number + 1));
	return number;
}

/* False for a function whose code the linker threw away, which it marks with 0, 1 or -1. */
static bool add_body(struct scanner *scanner, const struct die *die)
{
	unsigned count = 0;
	struct list_entry range;
	for (struct list_walk walk = die_ranges(die);
	     count < RANGES_MOST && list_next(&walk, &range);) {
		if (range.low <= 1 || range.high <= range.low)
			continue;
		struct index_range kept = { range.low, range.high - range.low, die->unit->number,
					    die->offset };
		g_array_append_val(scanner->found->ranges, kept);
		count++;
	}
	if (count)
		add_entry(scanner, (struct index_entry){ name_function(scanner, die), die->offset,
							 die->offset, ENTRY_BODY });
	return count;
}

static void add_variable(struct scanner *scanner, const struct die *die)
{
	const char *key = key_of(scanner, die);
	bool is_declaration = die->abbrev->flags & ABBREV_DECLARATION;
	if (!key || (is_declaration && !g_hash_table_add(scanner->declared, (void *)key)))
		return;
	add_entry(scanner, (struct index_entry){
				   add_name(scanner, (struct scanned_name){ key }), die->offset, 0,
				   is_declaration ? ENTRY_DECLARATION : ENTRY_VARIABLE });
}

enum {
	OUTSIDE_FUNCTIONS = 0,
	IN_DEAD_CODE = 1
};

/*
 * Records @die, which lies in *@function. Returns whether to look inside it, and sets *@function
 * to the one that its children lie in.
 */
static inline bool visit(struct scanner *scanner, const struct die *die, bool is_c,
			 uint32_t *function)
{
	unsigned flags = die->abbrev->flags;
	switch (die_tag(die)) {
	case DW_TAG_subprogram:
		*function =
			flags & ABBREV_CODE && add_body(scanner, die) ? die->offset : IN_DEAD_CODE;
		/* Lambdas and the methods of local classes are defined inside abstract functions.
		 */
		return *function != IN_DEAD_CODE || (!is_c && !(flags & ABBREV_DECLARATION));
	case DW_TAG_inlined_subroutine:
		if (*function > IN_DEAD_CODE && flags & ABBREV_CODE)
			add_entry(scanner,
				  (struct index_entry){ name_function(scanner, die), die->offset,
							*function, ENTRY_INLINED });
		return true;
	case DW_TAG_variable:
		if (*function == OUTSIDE_FUNCTIONS)
			add_variable(scanner, die);
		return false;
	case DW_TAG_compile_unit:
	case DW_TAG_partial_unit:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return !is_c;
	default:
		return false;
	}
}

/* Takes back what was recorded of the function at @offset. Returns false. */
static bool drop_function(struct scanned_unit *found, uint32_t offset)
{
	guint entries = found->entries->len;
	while (entries &&
	       g_array_index(found->entries, struct index_entry, entries - 1).die >= offset)
		entries--;
	g_array_set_size(found->entries, entries);
	guint ranges = found->ranges->len;
	while (ranges && g_array_index(found->ranges, struct index_range, ranges - 1).die >= offset)
		ranges--;
	g_array_set_size(found->ranges, ranges);
	return false;
}

static bool walk_unit(struct scanner *scanner, struct unit *unit)
{
	uint32_t functions[DIE_DEPTH_MOST + 1] = { OUTSIDE_FUNCTIONS };
	unsigned depth = 0;
	bool is_c = unit_is_c(unit);
	const uint8_t *start = unit->bytes.data;
	struct reader reader = reader_start(unit->bytes, unit->root);
	do {
		uint32_t offset = (uint32_t)(reader.at - start);
		uint64_t code = reader_uleb(&reader);
		if (!code) {
			depth--;
			continue;
		}
		const struct abbrev *abbrev = abbrev_find(&unit->abbrevs, code);
		if (!abbrev)
			return false;
		struct die die = { unit, abbrev, offset, (uint32_t)(reader.at - start) };
		uint32_t function = functions[depth];
		if (function > IN_DEAD_CODE && offset - function > FUNCTION_BYTES_MOST)
			return drop_function(scanner->found, function);
		bool enter = visit(scanner, &die, is_c, &function);
		uint32_t sibling = abbrev_skip(&unit->abbrevs, abbrev, &unit->encoding, &reader);
		if (!(abbrev->flags & ABBREV_CHILDREN))
			continue;
		if (!enter && sibling >= reader.at - start) {
			reader_skip(&reader, sibling - (size_t)(reader.at - start));
			continue;
		}
		if (++depth > DIE_DEPTH_MOST)
			return false;
		functions[depth] = enter ? function : IN_DEAD_CODE;
	} while (depth && reader_left(&reader));
	/* Only padding may follow the tree. */
	while (reader_left(&reader))
		if (reader_u8(&reader))
			return false;
	return !reader.failed;
}

void scanner_scan(struct scanner *scanner, uint32_t number, struct scanned_unit *found)
{
	struct unit_set *set = scanner->units;
	struct unit *unit = unit_set_get(set, number);
	if (!unit)
		return;
	found->names = g_array_new(FALSE, FALSE, sizeof(struct scanned_name));
	found->entries = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
	found->ranges = g_array_new(FALSE, FALSE, sizeof(struct index_range));
	scanner->found = found;
	if (!walk_unit(scanner, unit) && !set->first_error)
		error_set(&set->first_error, ERROR_BAD_DATA,
			  "the unit at offset 0x%" PRIx64
			  " of .debug_info in %s is damaged or too large",
			  unit->offset, elf_file_path(unit->sections->file));
	g_hash_table_remove_all(scanner->origins);
	g_hash_table_remove_all(scanner->paths);
	unit_set_close(set, number);
}
