/* Names for PLT entries, which no symbol table has. */
#pragma once

#include "elf/symbols.h"

/* A symbol "NAME@plt" for each entry; NULL if there are none. */
symbol_table *stubs_read(elf_file *file);
