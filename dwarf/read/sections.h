/* The DWARF sections of one file, inflated and relocated. */
#pragma once

#include "elf/file.h"

enum debug_section {
	SECTION_INFO,
	SECTION_TYPES,
	SECTION_ABBREV,
	SECTION_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_LINE,
	SECTION_LINE_STR,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_LOC,
	SECTION_LOCLISTS,
	SECTION_FRAME,
	SECTION_COUNT,
};

struct debug_sections {
	elf_file *file;
	struct bytes data[SECTION_COUNT];
	const char *program; /* The path of the file with the code, or NULL. */
};

/* @suffix is "", or ".dwo" for a split file. NULL if the file has no such section. */
const struct elf_section *debug_section_find(const elf_file *file, enum debug_section which,
					     const char *suffix);
/* Reads the sections that @sections does not hold yet. */
bool debug_sections_load(struct debug_sections *sections, const char *suffix, GError **error);
/* The string at @offset; NULL if it is out of bounds or does not end. */
const char *debug_string(struct bytes section, uint64_t offset);
/* Reads the length that starts a unit or table. */
uint64_t debug_read_length(struct reader *reader, uint8_t *offset_size);
/* The same, but returns a reader for just its contents. */
struct reader debug_read_contribution(struct reader *reader, uint8_t *offset_size);
