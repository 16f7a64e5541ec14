#include "dwarf/read/unit_set.h"

#include <inttypes.h>

#include "base/error.h"
#include "dwarf/read/die_decode.h"
#include "dwarf/read/file_table.h"
#include "dwarf/read/package.h"

enum {
	BYTES_BETWEEN_RELEASES = 32 << 20,
	MAX_HEADER_BYTES = 24,
	/* After a unit this long, the next header is on a page that has not been mapped. */
	LONG_UNIT_BYTES = 16 << 10,
};

/*
 * Where the unit at @offset ends, if what is there looks like a unit's header. Otherwise 0. The
 * last header that was read is at @previous.
 */
static uint64_t unit_end(const struct debug_sections *sections, enum debug_section which,
			 uint64_t offset, uint64_t previous)
{
	struct bytes section = sections->data[which];
	struct bytes start = { section.data + offset,
			       MIN(section.size - offset, MAX_HEADER_BYTES) };
	uint8_t room[MAX_HEADER_BYTES];
	if (offset > previous + LONG_UNIT_BYTES)
		start = elf_file_peek(sections->file, start, room);
	struct reader header = reader_start(start, 0);
	uint8_t offset_size;
	uint64_t length = debug_read_length(&header, &offset_size);
	uint64_t contents = offset + (uint64_t)(header.at - start.data);
	header = reader_start(reader_bytes(&header, MIN(length, reader_left(&header))), 0);
	uint64_t version = reader_uint(&header, 2);
	reader_skip(&header, version == 5);
	uint8_t address_size = version == 5 ? reader_u8(&header) : 0;
	uint64_t abbrevs = reader_uint(&header, offset_size);
	if (version < 5)
		address_size = reader_u8(&header);
	bool is_sound = !header.failed && length <= section.size - contents && version >= 2 &&
			version <= 5 && abbrevs < sections->data[SECTION_ABBREV].size &&
			(address_size == 4 || address_size == 8);
	return is_sound ? contents + length : 0;
}

/* Only its length leads to the next unit. Past a bad one, look for two headers in a row. */
static void append_offsets(GArray *offsets, const struct debug_sections *sections,
			   enum debug_section which, bool *damaged)
{
	struct bytes section = sections->data[which];
	bool is_lost = false;
	for (uint64_t offset = 0, end = 0; offset < section.size;) {
		end = end ? end : unit_end(sections, which, offset, offset);
		uint64_t next_end = end ? unit_end(sections, which, end, offset) : 0;
		bool leads_on = end == section.size || next_end;
		uint64_t marked = offset | (which == SECTION_TYPES ? UNIT_IN_TYPES : 0);
		if (leads_on || (end && !is_lost))
			g_array_append_val(offsets, marked);
		is_lost = !leads_on;
		*damaged |= is_lost;
		uint64_t next = leads_on ? end : offset + 1;
		/* Reading a header maps the pages around it too. */
		if (next / BYTES_BETWEEN_RELEASES > offset / BYTES_BETWEEN_RELEASES)
			elf_file_release(sections->file, (struct bytes){ section.data, next });
		offset = next;
		end = next_end;
	}
}

GArray *unit_offsets_read(const struct debug_sections *sections, bool *damaged)
{
	GArray *offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	append_offsets(offsets, sections, SECTION_INFO, damaged);
	append_offsets(offsets, sections, SECTION_TYPES, damaged);
	return offsets;
}

static bool read_header(struct unit *unit, uint64_t marked_offset)
{
	bool in_types = marked_offset & UNIT_IN_TYPES;
	struct encoding *encoding = &unit->encoding;
	unit->offset = marked_offset & ~UNIT_IN_TYPES;
	struct reader section = reader_start(
		unit->sections->data[in_types ? SECTION_TYPES : SECTION_INFO], unit->offset);
	const uint8_t *start = section.at;
	struct reader reader = debug_read_contribution(&section, &encoding->offset_size);
	uint64_t version = reader_uint(&reader, 2);
	encoding->version = (uint8_t)version;

	unsigned type = in_types ? DW_UT_type : DW_UT_compile;
	if (version >= 5) {
		type = reader_u8(&reader);
		encoding->address_size = reader_u8(&reader);
	}
	uint64_t abbrevs = reader_uint(&reader, encoding->offset_size);
	if (version < 5)
		encoding->address_size = reader_u8(&reader);
	if (type != DW_UT_compile && type != DW_UT_partial)
		unit->signature = reader_uint(&reader, 8);
	if (type == DW_UT_type || type == DW_UT_split_type)
		unit->signed_type = (uint32_t)reader_uint(&reader, encoding->offset_size);
	if (reader.failed || version < 2 || version > 5 || reader.end - start > UINT32_MAX ||
	    (encoding->address_size != 4 && encoding->address_size != 8))
		return false;

	unit->bytes = (struct bytes){ start, (size_t)(reader.end - start) };
	unit->root = (uint32_t)(reader.at - start);
	abbrev_table_clear(&unit->abbrevs);
	struct bytes table = unit->sections->data[SECTION_ABBREV];
	if (unit->split)
		return abbrev_table_read(&unit->abbrevs, table, abbrevs, encoding);
	return abbrev_table_share(&unit->abbrevs, &unit->set->last_abbrevs, table, abbrevs,
				  encoding);
}

static void read_bases(struct unit *unit, const struct die *root)
{
	const struct {
		unsigned name;
		uint64_t *value;
	} bases[] = {
		{ DW_AT_addr_base, &unit->addr_base },
		{ DW_AT_GNU_addr_base, &unit->addr_base },
		{ DW_AT_str_offsets_base, &unit->str_offsets_base },
		{ DW_AT_rnglists_base, &unit->rnglists_base },
		{ DW_AT_loclists_base, &unit->loclists_base },
		{ DW_AT_GNU_ranges_base, &unit->ranges_base },
		{ DW_AT_GNU_dwo_id, &unit->signature },
	};
	struct attribute attribute;
	for (struct attribute_walk walk = die_attributes(root);
	     attribute_next(&walk, &attribute);) {
		for (size_t i = 0; i < G_N_ELEMENTS(bases); i++)
			if (attribute.name == bases[i].name)
				*bases[i].value = attribute.value.number;
		if (attribute.name == DW_AT_stmt_list && !unit->split)
			unit->line_offset = attribute.value.number;
	}
}

/* A skeleton and its split unit each give some of these. Returns the name of a .dwo file. */
static const char *read_root(struct unit *unit, const struct die *root)
{
	read_bases(unit, root);
	const char *split_name = NULL;
	struct attribute attribute;
	for (struct attribute_walk walk = die_attributes(root);
	     attribute_next(&walk, &attribute);) {
		if (attribute.name == DW_AT_low_pc)
			unit->base_address = attribute_address(&attribute);
		else if (attribute.name == DW_AT_name)
			unit->name = attribute_string(&attribute);
		else if (attribute.name == DW_AT_comp_dir)
			unit->directory = attribute_string(&attribute);
		else if (attribute.name == DW_AT_producer)
			unit->producer = attribute_string(&attribute);
		else if (attribute.name == DW_AT_language)
			unit->language = (unsigned)attribute.value.number;
		else if (attribute.name == DW_AT_dwo_name || attribute.name == DW_AT_GNU_dwo_name)
			split_name = attribute_string(&attribute);
	}
	return split_name;
}

static char *find_split_file(const struct unit *unit, const char *name, GError **error)
{
	g_autofree char *beside = g_path_get_dirname(elf_file_path(unit->sections->file));
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *recorded = g_build_filename(
		unit->directory && !g_path_is_absolute(name) ? unit->directory : "", name, NULL);
	g_autofree char *relative = g_build_filename(beside, name, NULL);
	g_autofree char *moved = g_build_filename(beside, base, NULL);
	const char *paths[] = { recorded, relative, moved };
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		if (g_file_test(paths[i], G_FILE_TEST_EXISTS))
			return g_strdup(paths[i]);
	error_set(error, ERROR_NOT_FOUND, "the split debug file %s is missing", recorded);
	error_hint(error, "Put it back, or in %s.", beside);
	return NULL;
}

static bool find_in_package(struct unit *unit, const GError *missing, GError **error)
{
	if (!unit->set->package)
		unit->set->package = split_package_open(unit->set->sections);
	if (split_package_find(unit->set->package, unit->signature, unit->split))
		return true;
	g_propagate_error(error, g_error_copy(missing));
	split_package_explain(unit->set->package, error);
	return false;
}

/* The .dwo file goes first: a package can outlive its build, and clang may keep the signature. */
static bool load_split_sections(struct unit *unit, const char *name, GError **error)
{
	g_autoptr(GError) missing = NULL;
	g_autofree char *path = find_split_file(unit, name, &missing);
	if (!path)
		return find_in_package(unit, missing, error);
	unit->split->file = unit->split_file = elf_file_open(path, error);
	if (!unit->split_file)
		return false;
	elf_file_close_descriptor(unit->split_file);
	return debug_sections_load(unit->split, ".dwo", error);
}

/* Turns the skeleton @unit into the unit that a package or its .dwo file holds. */
static bool enter_split_file(struct unit *unit, const char *name, GError **error)
{
	unit->split = g_new0(struct debug_sections, 1);
	if (!load_split_sections(unit, name, error))
		return false;
	unit->sections = unit->split;

	uint64_t wanted = unit->signature;
	bool damaged = false;
	g_autoptr(GArray) offsets = unit_offsets_read(unit->split, &damaged);
	for (guint i = 0; i < offsets->len; i++) {
		struct die root;
		unit->signature = 0;
		if (!read_header(unit, g_array_index(offsets, uint64_t, i)) ||
		    !unit_root(unit, &root))
			break;
		/* A split unit's tables start right after their headers. */
		uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;
		unit->str_offsets_base = unit->encoding.version >= 5 ? length_size + 4 : 0;
		unit->rnglists_base = unit->loclists_base = length_size + 8;
		read_root(unit, &root);
		if (unit->signature == wanted)
			return true;
	}
	error_set(error, ERROR_BAD_DATA, "%s is from another build",
		  elf_file_path(unit->split->file));
	return error_hint(error, "Build the program again, and keep its .dwo files.");
}

static void unit_free(struct unit *unit)
{
	if (!unit)
		return;
	elf_file_free(unit->split_file);
	g_free(unit->split);
	g_clear_pointer(&unit->namespaces, g_hash_table_unref);
	g_clear_pointer(&unit->outer_scopes, g_hash_table_unref);
	g_clear_pointer(&unit->variables, g_hash_table_unref);
	g_clear_pointer(&unit->types, g_hash_table_unref);
	file_table_free(unit->files);
	abbrev_table_clear(&unit->abbrevs);
	g_free(unit);
}

static bool unit_read(struct unit *unit, GError **error)
{
	struct die root;
	if (!read_header(unit, unit->set->offsets[unit->number]) || !unit_root(unit, &root))
		return error_set(error, ERROR_BAD_DATA,
				 "the unit at offset 0x%" PRIx64 " of .debug_info in %s is damaged",
				 unit->offset, elf_file_path(unit->sections->file));
	const char *split_name = read_root(unit, &root);
	if (split_name)
		return enter_split_file(unit, split_name, error);
	unit->ranges_base = 0;
	return true;
}

struct unit_set *unit_set_new(const struct debug_sections *sections, const uint64_t *offsets,
			      uint32_t count, struct unit_set *shared)
{
	struct unit_set *set = g_new(struct unit_set, 1);
	*set = (struct unit_set){ sections, offsets, count, g_new0(struct unit *, count), shared };
	if (shared)
		shared->user = set;
	return set;
}

void unit_set_free(struct unit_set *set)
{
	if (!set)
		return;
	for (uint32_t i = 0; i < set->count; i++)
		unit_free(set->open[i]);
	for (size_t i = 0; i < UNIT_LINE_TABLES_KEPT; i++)
		g_clear_pointer(&set->line_tables[i].rows, g_array_unref);
	g_clear_pointer(&set->signatures, g_hash_table_unref);
	g_clear_pointer(&set->definitions, g_hash_table_unref);
	g_clear_error(&set->first_error);
	abbrev_table_clear(&set->last_abbrevs);
	split_package_free(set->package);
	unit_set_free(set->shared);
	g_free((void *)set->open);
	g_free(set);
}

struct unit *unit_set_get(struct unit_set *set, uint32_t number)
{
	if (number >= set->count)
		return NULL;
	struct unit *unit = set->open[number];
	if (!unit) {
		unit = set->open[number] = g_new(struct unit, 1);
		*unit = (struct unit){ set, number, .sections = set->sections,
				       .line_offset = UINT64_MAX };
		/* One that cannot be read stays, empty, so that it is not tried again. */
		if (!unit_read(unit, set->first_error ? NULL : &set->first_error))
			unit->bytes.size = 0;
	}
	return unit->bytes.size ? unit : NULL;
}

struct unit *unit_set_at(struct unit_set *set, uint64_t offset)
{
	uint32_t low = 0;
	uint32_t high = set->count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (set->offsets[middle] <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	struct unit *unit = unit_set_get(set, low - 1);
	return unit && !unit->split ? unit : NULL;
}

struct unit *unit_set_signed(struct unit_set *set, uint64_t signature)
{
	if (!set->signatures) {
		set->signatures = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
		for (uint32_t i = 0; i < set->count; i++) {
			const struct unit *unit = unit_set_get(set, i);
			if (unit && unit->signed_type)
				g_hash_table_insert(set->signatures,
						    g_memdup2(&unit->signature, sizeof(signature)),
						    GUINT_TO_POINTER(i + 1));
		}
	}
	return unit_set_get(set,
			    GPOINTER_TO_UINT(g_hash_table_lookup(set->signatures, &signature)) - 1);
}

void unit_set_close(struct unit_set *set, uint32_t number)
{
	unit_free(set->open[number]);
	set->open[number] = NULL;
}
