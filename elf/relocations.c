#include "elf/relocations.h"

#include <stddef.h>

struct relocation_walk relocations_of(Elf *elf, const struct elf_section *section)
{
	struct relocation_walk walk = { elf };
	GElf_Shdr own;
	GElf_Shdr symbols;
	if (!section || !gelf_getshdr(elf_getscn(walk.elf, section->index), &own) ||
	    !gelf_getshdr(elf_getscn(walk.elf, own.sh_link), &symbols))
		return walk;
	walk.entries = elf_getdata(elf_getscn(walk.elf, section->index), NULL);
	walk.symbols = elf_getdata(elf_getscn(walk.elf, own.sh_link), NULL);
	walk.strings = symbols.sh_link;
	return walk;
}

static bool read_entry(Elf_Data *entries, int index, GElf_Rela *entry)
{
	if (entries->d_type == ELF_T_RELA)
		return gelf_getrela(entries, index, entry);
	GElf_Rel plain;
	if (!gelf_getrel(entries, index, &plain))
		return false;
	*entry = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

bool relocation_next(struct relocation_walk *walk, struct relocation *entry)
{
	GElf_Rela raw;
	if (!walk->entries || !read_entry(walk->entries, walk->next, &raw))
		return false;
	walk->next++;
	*entry = (struct relocation){ raw.r_offset, GELF_R_TYPE(raw.r_info),
				      (uint64_t)raw.r_addend };
	entry->has_symbol = gelf_getsym(walk->symbols, (int)GELF_R_SYM(raw.r_info), &entry->symbol);
	return true;
}

const char *relocation_symbol_name(const struct relocation_walk *walk,
				   const struct relocation *entry)
{
	return entry->symbol.st_name ? elf_strptr(walk->elf, walk->strings, entry->symbol.st_name)
				     : NULL;
}
