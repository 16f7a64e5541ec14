/* Names that only a file's relocations give: PLT entries, and what a module's code refers to. */
#pragma once

#include "elf/symbols.h"

struct reference {
	uint64_t place;	  /* An address; in a module, an offset in the section that it changes. */
	const char *name; /* Of the symbol, or else of its section. Belongs to the file. */
};

/* An array of struct reference for the SHT_RELA @section, which may be NULL. */
GArray *references_read(elf_file *file, const struct elf_section *section);
/* A symbol "NAME@plt" for each entry; NULL if there are none. */
symbol_table *stubs_read(elf_file *file);
