#include "dwarf/index/scan.h"

#include <inttypes.h>

#include "base/error.h"
#include "dwarf/read/file_table.h"
#include "dwarf/read/lists.h"
#include "dwarf/read/source_position.h"
#include "dwarf/read/unit_set.h"
#include "elf/qualified_name.h"

enum {
	NO_NAME = UINT32_MAX,
	RANGES_MOST = 1 << 16,
	BYTES_FOR_AN_ENTRY = 256,
	/* Queries read a function whole. The kernel's largest takes a few hundred KiB. */
	FUNCTION_BYTES_MOST = 8 << 20
};

void scanner_init(struct scanner *scanner, struct unit_set *units)
{
	*scanner = (struct scanner){ units, g_string_chunk_new(1 << 16),
				     g_hash_table_new(NULL, NULL) };
}

void scanner_clear(struct scanner *scanner)
{
	unit_set_free(scanner->units);
	g_string_chunk_free(scanner->strings);
	g_hash_table_unref(scanner->declared);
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
	__builtin_prefetch(name.text); /* For the hash, once the unit is done. */
	g_array_append_val(scanner->found->names, name);
	return scanner->found->names->len - 1;
}

static void add_entry(struct scanner *scanner, struct index_entry entry)
{
	if (entry.unit != NO_NAME)
		g_array_append_val(scanner->found->entries, entry);
}

/* A miss only costs time: the merge makes one name of two. */
static struct recent *recent_slot(struct recent *table, uint32_t key)
{
	return &table[index_first_bucket(key, RECENT_SLOTS)];
}

static void set_path(struct scanner *scanner, struct scanned_name *name, const char *path)
{
	name->path = path ? g_string_chunk_insert_const(scanner->strings, path) : NULL;
	name->path_hash = path ? g_str_hash(path) : 0;
}

/* One pass over the attributes, where a function of a C unit has all three itself. */
static bool describe_plainly(struct scanner *scanner, const struct die *origin,
			     struct scanned_name *name)
{
	if (origin->unit != scanner->unit || origin->unit->split || !unit_is_c(origin->unit))
		return false;
	uint64_t file = UINT64_MAX;
	struct attribute attribute;
	for (struct attribute_walk walk = die_attributes(origin);
	     !name->text || !name->line || file == UINT64_MAX;) {
		if (!attribute_next(&walk, &attribute))
			return false;
		if (attribute.name == DW_AT_name)
			name->text = attribute_string(&attribute);
		else if (attribute.name == DW_AT_decl_file)
			file = attribute.value.number;
		else if (attribute.name == DW_AT_decl_line)
			name->line = (uint32_t)attribute.value.number;
	}
	struct recent *same_file = &scanner->files[file % RECENT_SLOTS];
	if (same_file->key == file + 1) {
		const struct scanned_name *other =
			&g_array_index(scanner->found->names, struct scanned_name, same_file->name);
		name->path = other->path;
		name->path_hash = other->path_hash;
	} else {
		set_path(scanner, name, unit_file(origin->unit, file));
		*same_file = (struct recent){ (uint32_t)file + 1, scanner->found->names->len };
	}
	return true;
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
	struct recent *known = recent_slot(scanner->origins, origin.offset);
	uint32_t key = origin.unit == scanner->unit ? origin.offset : 0;
	if (key && known->key == key)
		return known->name;

	struct scanned_name name = { 0 };
	if (!describe_plainly(scanner, &origin, &name)) {
		name.text = key_of(scanner, &origin);
		if (!name.text)
			return NO_NAME;
		struct source_position declared = die_declared_at(&origin);
		set_path(scanner, &name, declared.path);
		name.line = declared.line;
	}
	*known = (struct recent){ key, add_name(scanner, name) };
	return known->name;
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

static void add_unplaced(struct scanner *scanner, const struct die *die)
{
	const char *key = key_of(scanner, die);
	if (key)
		add_entry(scanner,
			  (struct index_entry){ add_name(scanner, (struct scanned_name){ key }),
						die->offset, 0, ENTRY_UNPLACED });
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

static inline bool is_of_interest(const struct abbrev *abbrev, bool is_c)
{
	switch (abbrev->tag) {
	case DW_TAG_subprogram:
		/* Lambdas and the methods of local classes are defined inside abstract functions.
		 */
		return abbrev->flags & ABBREV_CODE ||
		       !(abbrev->flags &
			 (is_c ? ABBREV_DECLARATION | ABBREV_INLINE : ABBREV_DECLARATION));
	case DW_TAG_inlined_subroutine:
	case DW_TAG_variable:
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

/*
 * Records @die, which lies in *@function. Returns whether to look inside it, and sets *@function
 * to the one that its children lie in.
 */
static inline bool visit(struct scanner *scanner, const struct die *die, uint32_t *function)
{
	bool has_code = die->abbrev->flags & ABBREV_CODE;
	switch (die_tag(die)) {
	case DW_TAG_subprogram:
		*function = has_code && add_body(scanner, die) ? die->offset : IN_DEAD_CODE;
		if (*function == IN_DEAD_CODE && !(die->abbrev->flags & ABBREV_INLINE))
			add_unplaced(scanner, die);
		return true;
	case DW_TAG_inlined_subroutine:
		if (*function > IN_DEAD_CODE && has_code)
			add_entry(scanner,
				  (struct index_entry){ name_function(scanner, die), die->offset,
							*function, ENTRY_INLINED });
		return true;
	case DW_TAG_variable:
		if (*function == OUTSIDE_FUNCTIONS)
			add_variable(scanner, die);
		return false;
	default:
		return true;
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

/*
 * Nearly all entries are of no interest, have a one-byte code, and end or name their sibling at a
 * fixed distance. A table for each unit passes over those in a few instructions.
 */
struct hop {
	uint8_t size; /* With the code. 0 for an entry that must be decoded. */
	uint8_t sibling_at;
};

enum {
	HOP_CODES = 0x80,
	HOP_BYTES_MOST = UINT8_MAX,
	BYTES_AHEAD = 2048
};

static void plan_hops(const struct abbrev_table *table, bool is_c, struct hop *hops)
{
	for (uint32_t i = 0; i < table->count && table->abbrevs[i].code < HOP_CODES; i++) {
		const struct abbrev *abbrev = &table->abbrevs[i];
		const struct abbrev_step *step = &table->steps[abbrev->first_step];
		unsigned size = 1U + step->skip;
		if (!abbrev->code || size + sizeof(uint32_t) > HOP_BYTES_MOST ||
		    is_of_interest(abbrev, is_c))
			continue;
		if (abbrev->flags & ABBREV_CHILDREN && step->then == STEP_SIBLING)
			hops[abbrev->code] =
				(struct hop){ (uint8_t)(size + sizeof(uint32_t)), (uint8_t)size };
		else if (!(abbrev->flags & ABBREV_CHILDREN) && step->then == STEP_END)
			hops[abbrev->code] = (struct hop){ (uint8_t)size };
	}
}

/* Returns the offset of the next entry to decode. Hops outrun the processor's own prefetching. */
static inline size_t hop_on(const struct hop *hops, struct bytes unit, size_t at)
{
	while (unit.size - at > HOP_BYTES_MOST) {
		__builtin_prefetch(unit.data + MIN(at + BYTES_AHEAD, unit.size));
		struct hop hop = hops[unit.data[at]];
		uint32_t sibling;
		memcpy(&sibling, unit.data + at + hop.sibling_at, sizeof(sibling));
		size_t next = hop.sibling_at ? GUINT32_FROM_LE(sibling) : at + hop.size;
		if (!hop.size || next < at + hop.size || next > unit.size)
			break;
		at = next;
	}
	return at;
}

static bool walk_unit(struct scanner *scanner, struct unit *unit)
{
	uint32_t functions[DIE_DEPTH_MOST + 1] = { OUTSIDE_FUNCTIONS };
	unsigned depth = 0;
	bool is_c = unit_is_c(unit);
	const uint8_t *start = unit->bytes.data;
	struct reader reader = reader_start(unit->bytes, unit->root);
	struct hop hops[UINT8_MAX + 1] = { 0 };
	plan_hops(&unit->abbrevs, is_c, hops);
	do {
		if (depth)
			reader.at = start + hop_on(hops, unit->bytes, (size_t)(reader.at - start));
		uint32_t offset = (uint32_t)(reader.at - start);
		uint32_t function = functions[depth];
		if (function > IN_DEAD_CODE && offset - function > FUNCTION_BYTES_MOST)
			return drop_function(scanner->found, function);
		uint64_t code = reader_uleb(&reader);
		if (!code) {
			depth--;
			continue;
		}
		const struct abbrev *abbrev = abbrev_find(&unit->abbrevs, code);
		if (!abbrev)
			return false;
		struct die die = { unit, abbrev, offset, (uint32_t)(reader.at - start) };
		bool enter = is_of_interest(abbrev, is_c) && visit(scanner, &die, &function);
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
	guint guess = (guint)MIN(unit->bytes.size / BYTES_FOR_AN_ENTRY, UINT16_MAX);
	found->names = g_array_sized_new(FALSE, FALSE, sizeof(struct scanned_name), guess / 2);
	found->entries = g_array_sized_new(FALSE, FALSE, sizeof(struct index_entry), guess);
	found->ranges = g_array_sized_new(FALSE, FALSE, sizeof(struct index_range), guess / 8);
	scanner->unit = unit;
	scanner->found = found;
	if (!walk_unit(scanner, unit) && !set->first_error)
		error_set(&set->first_error, ERROR_BAD_DATA,
			  "the unit at offset 0x%" PRIx64
			  " of .debug_info in %s is damaged or too large",
			  unit->offset, elf_file_path(unit->sections->file));
	for (guint i = 0; i < found->names->len; i++) {
		struct scanned_name *name = &g_array_index(found->names, struct scanned_name, i);
		name->hash = g_str_hash(name->text);
	}
	if (found->names->len) {
		memset(scanner->origins, 0, sizeof(scanner->origins));
		memset(scanner->files, 0, sizeof(scanner->files));
	}
	unit_set_close(set, number);
}
