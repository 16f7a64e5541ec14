/* A unit's line table, in the order it was written, with the views that libdw leaves out. */
#pragma once

#include "dwarf/read/file_table.h"

enum row_flags {
	ROW_STATEMENT = 1 << 0,
	ROW_PROLOGUE_END = 1 << 1,
	ROW_SEQUENCE_END = 1 << 2,
};

struct line_row {
	uint64_t address;
	uint32_t line;
	uint32_t file;
	uint32_t view;
	uint16_t column;
	uint16_t flags;
};

/* A new reference to an array of struct line_row. The last few tables stay decoded. */
GArray *unit_lines(struct unit *unit);
/* The row that the instruction at @address belongs to, or NULL. */
const struct line_row *line_row_at(const GArray *rows, uint64_t address);
