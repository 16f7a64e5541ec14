/* Walks the entries of a SHT_RELA or SHT_REL section. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "elf/section.h"

struct relocation {
	uint64_t place; /* An address; in a module, an offset in the section that it changes. */
	unsigned type;
	uint64_t addend; /* 0 in SHT_REL, which keeps it at the place. */
	bool has_symbol; /* False if the table lacks the one that it names. */
	GElf_Sym symbol;
};

struct relocation_walk {
	Elf *elf;
	Elf_Data *entries, *symbols; /* Each NULL if it cannot be read. */
	unsigned strings;
	int next;
};

/* A NULL @section has no entries. */
struct relocation_walk relocations_of(Elf *elf, const struct elf_section *section);
bool relocation_next(struct relocation_walk *walk, struct relocation *entry);
/* NULL if the symbol has none. Belongs to the file. */
const char *relocation_symbol_name(const struct relocation_walk *walk,
				   const struct relocation *entry);
