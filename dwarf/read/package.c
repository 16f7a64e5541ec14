/*
 * .debug_cu_index has a header, a hash table of signatures and one of row numbers, a row that names
 * the columns, and then a row of offsets and a row of sizes for each unit. Version 2 is GNU's, for
 * DWARF 4.
 */
#include "dwarf/read/package.h"

#include "base/error.h"

enum {
	HEADER_BYTES = 16,
	COLUMNS_MOST = 16
};

struct split_package {
	char *path; /* Where it is, or where it would be. */
	GError *damage;
	struct debug_sections whole;
	struct bytes index;
	uint64_t version, columns, units, slots;
};

static uint64_t number_at(const struct split_package *package, uint64_t offset, size_t size)
{
	struct reader reader = reader_start(package->index, offset);
	return reader_uint(&reader, size);
}

/* The offset of a cell in the rows, of which the first names the columns. */
static uint64_t cell(const struct split_package *package, uint64_t row, uint64_t column)
{
	return HEADER_BYTES + package->slots * (sizeof(uint64_t) + sizeof(uint32_t)) +
	       (row * package->columns + column) * sizeof(uint32_t);
}

static bool load(struct split_package *package, GError **error)
{
	elf_file *file = package->whole.file = elf_file_open(package->path, error);
	if (!file)
		return false;
	elf_file_close_descriptor(file);
	if (!debug_sections_load(&package->whole, ".dwo", error) ||
	    !elf_file_section_data(file, elf_file_section_named(file, ".debug_cu_index"),
				   &package->index, error))
		return false;
	package->version = number_at(package, 0, 2);
	package->columns = number_at(package, 4, 4);
	package->units = number_at(package, 8, 4);
	package->slots = number_at(package, 12, 4);
	if ((package->version != 2 && package->version != 5) || package->columns > COLUMNS_MOST ||
	    cell(package, 1 + 2 * package->units, 0) > package->index.size)
		return error_set(error, ERROR_BAD_DATA, "%s has no valid index of its units",
				 package->path);
	return true;
}

struct split_package *split_package_open(const struct debug_sections *skeletons)
{
	struct split_package *package = g_new0(struct split_package, 1);
	const char *debug = elf_file_path(skeletons->file);
	const char *owners[] = { debug, skeletons->program ? skeletons->program : debug };
	for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
		g_free(package->path);
		package->path = g_strconcat(owners[i], ".dwp", NULL);
		if (g_file_test(package->path, G_FILE_TEST_EXISTS)) {
			load(package, &package->damage);
			break;
		}
	}
	return package;
}

void split_package_free(struct split_package *package)
{
	if (!package)
		return;
	elf_file_free(package->whole.file);
	g_clear_error(&package->damage);
	g_free(package->path);
	g_free(package);
}

/* From 1; 0 if there is none. */
static uint64_t find_row(const struct split_package *package, uint64_t signature)
{
	uint64_t mask = package->slots - 1;
	uint64_t rows = HEADER_BYTES + package->slots * sizeof(uint64_t);
	for (uint64_t i = 0; i < package->slots; i++) {
		uint64_t slot = (signature + i * (signature >> 32 | 1)) & mask;
		uint64_t row = number_at(package, rows + slot * sizeof(uint32_t), 4);
		if (!row ||
		    number_at(package, HEADER_BYTES + slot * sizeof(uint64_t), 8) == signature)
			return row <= package->units ? row : 0;
	}
	return 0;
}

/* SECTION_COUNT for one that kp does not read. */
static enum debug_section section_of(const struct split_package *package, uint64_t column)
{
	bool is_standard = package->version == 5;
	switch (number_at(package, cell(package, 0, column), 4)) {
	case 1:
		return SECTION_INFO;
	case 3:
		return SECTION_ABBREV;
	case 5:
		return is_standard ? SECTION_LOCLISTS : SECTION_LOC;
	case 6:
		return SECTION_STR_OFFSETS;
	case 8:
		return is_standard ? SECTION_RNGLISTS : SECTION_COUNT;
	default:
		return SECTION_COUNT;
	}
}

bool split_package_find(const struct split_package *package, uint64_t signature,
			struct debug_sections *sections)
{
	uint64_t row = package->damage ? 0 : find_row(package, signature);
	if (!row)
		return false;
	struct debug_sections parts = { package->whole.file };
	parts.data[SECTION_STR] = package->whole.data[SECTION_STR];
	for (uint64_t column = 0; column < package->columns; column++) {
		enum debug_section which = section_of(package, column);
		if (which == SECTION_COUNT)
			continue;
		uint64_t offset = number_at(package, cell(package, row, column), 4);
		uint64_t size = number_at(package, cell(package, package->units + row, column), 4);
		struct reader reader = reader_start(package->whole.data[which], offset);
		parts.data[which] = reader_bytes(&reader, size);
		if (size && reader.failed)
			return false;
	}
	*sections = parts;
	return true;
}

void split_package_explain(const struct split_package *package, GError **error)
{
	if (package->damage)
		error_hint(error, "The package cannot be used: %s", package->damage->message);
	else if (package->whole.file)
		error_hint(error, "%s lacks it, and may be from another build", package->path);
	else
		error_hint(error, "A package would do too, as %s", package->path);
}
