/* The header of a unit's line table: its file names, and how to run its program. */
#pragma once

#include "dwarf/read/die_decode.h"

struct line_header {
	struct encoding encoding;
	uint8_t instruction_length;
	bool default_is_statement;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	struct bytes operand_counts;
	struct reader names;
	struct reader program;
};

bool line_header_read(const struct unit *unit, struct line_header *header);

void file_table_free(struct file_table *table);
uint32_t unit_file_count(struct unit *unit);
/* File number @index of @unit, without "." and ".." parts. NULL if there is none. */
const char *unit_file(struct unit *unit, uint64_t index);
/* Whether that is @path. Cheaper than asking for the whole name. */
bool unit_file_is(struct unit *unit, uint64_t index, const char *path);
/* Whether @typed is the last components of that name. */
bool unit_file_matches(struct unit *unit, uint64_t index, const char *typed);
bool path_matches(const char *path, const char *typed);
char *path_normalize(const char *path);
