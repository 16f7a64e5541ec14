/* Names for a program's PLT entries, which its symbol tables leave out. */
#pragma once

#include "elf/symbols.h"

/* A symbol "NAME@plt" for each entry; NULL if there are none. */
symbol_table *stubs_read(elf_file *file);
