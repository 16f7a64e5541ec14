#include "symbols/module_layout.h"

/* arm64 makes code of these as it loads a module. lld puts them first, and GNU ld last. */
static bool is_resized(const elf_file *file, const struct elf_section *section)
{
	return elf_file_header(file)->e_machine == EM_AARCH64 &&
	       (g_str_equal(section->name, ".plt") ||
		g_str_equal(section->name, ".text.ftrace_trampoline"));
}

bool module_layout_hides_text(const elf_file *file)
{
	const struct elf_section *text = elf_file_section_named(file, ".text");
	const struct elf_section *plt = elf_file_section_named(file, ".plt");
	return text && plt && is_resized(file, plt) && plt->index < text->index;
}

/* The kernel loads a module's code sections one after another, and those for init elsewhere. */
bool module_layout_address(const elf_file *file, uint64_t lead, uint64_t offset, uint64_t *address)
{
	const struct elf_section *text = lead ? elf_file_section_named(file, ".text") : NULL;
	uint64_t start = text ? lead : 0;
	offset += start;
	for (unsigned i = text ? text->index : 0; i < elf_file_section_count(file); i++) {
		const struct elf_section *section = elf_file_section(file, i);
		GElf_Shdr header = { 0 };
		if (is_resized(file, section))
			return false;
		if (~section->flags & (SHF_ALLOC | SHF_EXECINSTR) ||
		    g_str_has_prefix(section->name, ".init"))
			continue;
		gelf_getshdr(elf_getscn(elf_file_handle(file), i), &header);
		start += -start & (MAX(header.sh_addralign, 1) - 1);
		*address = section->address + (offset - start);
		if (offset - start < section->size)
			return true;
		start += section->size;
	}
	return false;
}
