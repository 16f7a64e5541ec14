/* Builds the index on all processors. The bytes are the same for any number of threads. */
#pragma once

#include "dwarf/index/index.h"

/*
 * @shared has no file unless dwz was used. The tables may point into the sections.
 * Sets @damage, and goes on, if some unit cannot be read.
 */
void index_build(struct debug_index *index, elf_file *code, const struct debug_sections *sections,
		 const struct debug_sections *shared, GError **damage);
