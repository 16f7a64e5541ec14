/* The symbols of an ELF file, from wherever it has kept them. */
#pragma once

#include "elf/symbols.h"

/*
 * Merges .symtab and .dynsym of @file and of its @debug file, which may be NULL or the same. With
 * neither .symtab nor DWARF, it adds what MiniDebugInfo and Go's table of functions name.
 */
symbol_table *symbol_table_read(elf_file *file, elf_file *debug);
/* Whether @file alone names more functions than those that it exports. */
bool file_names_own_functions(const elf_file *file);
