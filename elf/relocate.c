#include "elf/relocate.h"

#include "base/error.h"
#include "elf/arch.h"
#include "elf/relocations.h"

bool relocate_section(const elf_file *file, unsigned relocations, const struct elf_section *target,
		      uint8_t *data, size_t size, GError **error)
{
	const struct arch *arch = arch_of_file(file, error);
	if (!arch)
		return false;
	struct relocation_walk walk = relocations_of(file, elf_file_section(file, relocations));
	if (!walk.entries || !walk.symbols)
		return error_set(error, ERROR_BAD_DATA, "its relocations are damaged");

	for (struct relocation entry; relocation_next(&walk, &entry);) {
		struct relocation_kind kind = arch->relocation(entry.type);
		if (!entry.has_symbol || entry.place > size || kind.size > size - entry.place)
			return error_set(error, ERROR_BAD_DATA, "its relocation %d is damaged",
					 walk.next - 1);
		if (!kind.size || entry.symbol.st_shndx == SHN_UNDEF)
			continue;
		uint64_t value = 0;
		if (walk.entries->d_type == ELF_T_REL)
			memcpy(&value, data + entry.place, kind.size);
		value = GUINT64_FROM_LE(value) + entry.addend +
			elf_file_symbol_address(file, entry.symbol.st_shndx, entry.symbol.st_value);
		if (kind.pc_relative)
			value -= target->address + entry.place;
		value = GUINT64_TO_LE(value);
		memcpy(data + entry.place, &value, kind.size);
	}
	elf_file_release(file, (struct bytes){ walk.entries->d_buf, walk.entries->d_size });
	return true;
}
