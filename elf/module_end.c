#include "elf/module_end.h"

#include <string.h>

/* A linker may keep a string only as the end of a longer one. */
static bool has_string(struct bytes strings, const char *name)
{
	return strings.size && memmem(strings.data, strings.size, name, strlen(name) + 1);
}

/* The DWARF of every module describes struct module, whose members show the layout. */
bool module_code_is_followed_by_data(elf_file *module)
{
	struct bytes strings;
	return elf_file_section_data(module, elf_file_section_named(module, ".debug_str"), &strings,
				     NULL) &&
	       has_string(strings, "core_layout") && !has_string(strings, "module_memory");
}

static bool is_loaded_with(const struct elf_section *section, const struct elf_section *other)
{
	return section->flags & SHF_ALLOC && section->flags & SHF_EXECINSTR &&
	       g_str_has_prefix(section->name, ".init") == g_str_has_prefix(other->name, ".init");
}

static bool has_symbol_in(const symbol_table *symbols, uint64_t start, uint64_t end)
{
	size_t next = symbol_table_seek(symbols, start);
	return next < symbol_table_count(symbols) && symbol_table_get(symbols, next)->address < end;
}

static uint64_t alignment_of(elf_file *module, const struct elf_section *section)
{
	GElf_Shdr header;
	return gelf_getshdr(elf_getscn(elf_file_handle(module), section->index), &header)
		       ? MAX(header.sh_addralign, 1)
		       : 1;
}

bool module_end_is_unsafe(elf_file *module, const symbol_table *symbols, uint64_t address)
{
	const struct elf_section *own = elf_file_section_at(module, address);
	unsigned machine = elf_file_header(module)->e_machine;
	if (!own || (machine != EM_X86_64 && machine != EM_386) ||
	    has_symbol_in(symbols, address + 1, own->address + own->size))
		return false;

	/* The kernel lays out init code and the rest apart, each in the order of the file. */
	uint64_t size = 0;
	bool has_odd_gap = false;
	for (unsigned i = 0; i < elf_file_section_count(module); i++) {
		const struct elf_section *section = elf_file_section(module, i);
		if (!section || !is_loaded_with(section, own))
			continue;
		uint64_t alignment = alignment_of(module, section);
		uint64_t gap = (alignment - size % alignment) % alignment;
		size += gap + section->size;
		if (section->index <= own->index)
			continue;
		if (has_symbol_in(symbols, section->address, section->address + section->size))
			return false;
		has_odd_gap |= gap % 2;
	}
	return has_odd_gap || size % 2;
}
