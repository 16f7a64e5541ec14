/* The symbols of a file without DWARF. A large table is kept in the cache, as an index is. */
#pragma once

#include "elf/symbols.h"

symbol_table *stored_symbols_read(elf_file *file);
