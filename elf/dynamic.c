#include "elf/dynamic.h"

#include "elf/arch.h"
#include "elf/relocations.h"

enum {
	VERSION_HIDDEN = 0x8000
};

struct table {
	Elf *elf;
	Elf_Data *data; /* NULL if there is no such section. */
	GElf_Shdr header;
};

static struct table table_at(const elf_file *file, unsigned index)
{
	struct table table = { elf_file_handle(file) };
	Elf_Scn *section = elf_getscn(table.elf, index);
	if (gelf_getshdr(section, &table.header))
		table.data = elf_getdata(section, NULL);
	return table;
}

static struct table table_of_type(const elf_file *file, uint32_t type)
{
	for (unsigned i = 0; i < elf_file_section_count(file); i++)
		if (elf_file_section(file, i)->type == type)
			return table_at(file, i);
	return (struct table){ 0 };
}

static bool has_name(const struct table *table, size_t offset, const char *name)
{
	return !g_strcmp0(elf_strptr(table->elf, table->header.sh_link, offset), name);
}

/* 0 if the file defines no such version. */
static unsigned version_number(const elf_file *file, const char *version)
{
	struct table table = table_of_type(file, SHT_GNU_verdef);
	GElf_Verdef definition;
	GElf_Verdaux first;
	for (uint64_t at = 0; at < INT_MAX && gelf_getverdef(table.data, (int)at, &definition);
	     at += definition.vd_next) {
		if (at + definition.vd_aux < INT_MAX &&
		    gelf_getverdaux(table.data, (int)(at + definition.vd_aux), &first) &&
		    has_name(&table, first.vda_name, version))
			return definition.vd_ndx;
		if (!definition.vd_next)
			break;
	}
	return 0;
}

bool dynamic_find_export(const elf_file *file, const char *name, uint64_t *address)
{
	struct table symbols = table_of_type(file, SHT_DYNSYM);
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(symbols.data, i, &symbol); i++) {
		if (symbol.st_shndx != SHN_UNDEF && has_name(&symbols, symbol.st_name, name)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool dynamic_find_version(const elf_file *file, const char *name, const char *version,
			  uint64_t *address)
{
	unsigned number = version_number(file, version);
	struct table symbols = table_of_type(file, SHT_DYNSYM);
	struct table versions = table_of_type(file, SHT_GNU_versym);
	GElf_Sym symbol;
	GElf_Versym own;
	for (int i = 1; number && gelf_getsym(symbols.data, i, &symbol); i++) {
		if (gelf_getversym(versions.data, i, &own) && (own & ~VERSION_HIDDEN) == number &&
		    has_name(&symbols, symbol.st_name, name)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

static bool is_wanted(const struct relocation_walk *walk, const struct relocation *entry,
		      const char *name, uint64_t address)
{
	const GElf_Sym *symbol = &entry->symbol;
	if (symbol->st_shndx == SHN_UNDEF)
		return name && !g_strcmp0(relocation_symbol_name(walk, entry), name);
	return !name && symbol->st_value == address && GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

bool dynamic_find_slot(const elf_file *file, const char *name, uint64_t address, uint64_t *slot)
{
	const struct elf_section *section = elf_file_section_named(file, ".rela.dyn");
	if (!section && !(section = elf_file_section_named(file, ".rel.dyn")))
		return false;
	const struct arch *arch = arch_of_file(file, NULL);
	struct relocation_walk walk = relocations_of(elf_file_handle(file), section);
	for (struct relocation entry; arch && relocation_next(&walk, &entry);) {
		if (entry.type == arch->slot_relocation && !entry.addend &&
		    is_wanted(&walk, &entry, name, address)) {
			*slot = entry.place;
			return true;
		}
	}
	return false;
}
