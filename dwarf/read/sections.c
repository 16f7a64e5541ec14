#include "dwarf/read/sections.h"

static const char *const names[SECTION_COUNT] = {
	[SECTION_INFO] = "info",
	[SECTION_TYPES] = "types",
	[SECTION_ABBREV] = "abbrev",
	[SECTION_STR] = "str",
	[SECTION_STR_OFFSETS] = "str_offsets",
	[SECTION_ADDR] = "addr",
	[SECTION_LINE] = "line",
	[SECTION_LINE_STR] = "line_str",
	[SECTION_RANGES] = "ranges",
	[SECTION_RNGLISTS] = "rnglists",
	[SECTION_LOC] = "loc",
	[SECTION_LOCLISTS] = "loclists",
	[SECTION_FRAME] = "frame",
};

const struct elf_section *debug_section_find(const elf_file *file, enum debug_section which,
					     const char *suffix)
{
	g_autofree char *name = g_strconcat(".debug_", names[which], suffix, NULL);
	return elf_file_section_named(file, name);
}

bool debug_sections_load(struct debug_sections *sections, const char *suffix, GError **error)
{
	for (enum debug_section i = 0; i < SECTION_COUNT; i++)
		if (!sections->data[i].size &&
		    !elf_file_section_data(sections->file,
					   debug_section_find(sections->file, i, suffix),
					   &sections->data[i], error))
			return false;
	return true;
}

const char *debug_string(struct bytes section, uint64_t offset)
{
	if (offset >= section.size || section.data[section.size - 1])
		return NULL;
	return (const char *)section.data + offset;
}

uint64_t debug_read_length(struct reader *reader, uint8_t *offset_size)
{
	uint64_t length = reader_uint(reader, 4);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? reader_uint(reader, 8) : length;
}

struct reader debug_read_contribution(struct reader *reader, uint8_t *offset_size)
{
	uint64_t length = debug_read_length(reader, offset_size);
	return reader_start(reader_bytes(reader, length), 0);
}
