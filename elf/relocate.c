#include "elf/relocate.h"

#include "base/error.h"
#include "elf/arch.h"

static bool read_relocation(Elf_Data *table, int index, GElf_Rela *entry)
{
	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, entry);
	GElf_Rel plain;
	if (!gelf_getrel(table, index, &plain))
		return false;
	*entry = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

bool relocate_section(const elf_file *file, unsigned relocations, const struct elf_section *target,
		      uint8_t *data, size_t size, GError **error)
{
	Elf *elf = elf_file_handle(file);
	const struct arch *arch = arch_of_file(file, error);
	if (!arch)
		return false;
	GElf_Shdr header = { 0 };
	gelf_getshdr(elf_getscn(elf, relocations), &header);
	Elf_Data *table = elf_getdata(elf_getscn(elf, relocations), NULL);
	Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	if (!table || !symbols)
		return error_set(error, ERROR_BAD_DATA, "its relocations are damaged");

	GElf_Rela entry;
	for (int i = 0; read_relocation(table, i, &entry); i++) {
		struct relocation_kind kind = arch->relocation(GELF_R_TYPE(entry.r_info));
		GElf_Sym symbol;
		if (!gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) ||
		    entry.r_offset > size || kind.size > size - entry.r_offset)
			return error_set(error, ERROR_BAD_DATA, "its relocation %d is damaged", i);
		if (!kind.size || symbol.st_shndx == SHN_UNDEF)
			continue;
		uint64_t value = 0;
		if (table->d_type == ELF_T_REL)
			memcpy(&value, data + entry.r_offset, kind.size);
		value = GUINT64_FROM_LE(value) + (uint64_t)entry.r_addend +
			elf_file_symbol_address(file, symbol.st_shndx, symbol.st_value);
		if (kind.pc_relative)
			value -= target->address + entry.r_offset;
		value = GUINT64_TO_LE(value);
		memcpy(data + entry.r_offset, &value, kind.size);
	}
	elf_file_release(file, (struct bytes){ table->d_buf, table->d_size });
	return true;
}
