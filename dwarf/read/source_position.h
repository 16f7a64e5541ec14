/* Where in the source an entry was declared or called. */
#pragma once

#include "dwarf/read/die.h"
#include "dwarf/read/file_table.h"

struct source_position {
	const char *path; /* Joined to the compilation folder. NULL if unknown. */
	unsigned line;
};

struct source_position die_declared_at(const struct die *die);
/* Where an inlined copy was called. */
struct source_position die_called_at(const struct die *die);
