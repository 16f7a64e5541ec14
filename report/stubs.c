#include "report/stubs.h"

#include "elf/got.h"

enum {
	STUB_SIZE = 16
};

GArray *references_read(elf_file *file, const struct elf_section *section)
{
	GArray *references = g_array_new(false, false, sizeof(struct reference));
	Elf *elf = elf_file_handle(file);
	GElf_Shdr relocations;
	GElf_Shdr symbols;
	if (!section || !gelf_getshdr(elf_getscn(elf, section->index), &relocations) ||
	    !gelf_getshdr(elf_getscn(elf, relocations.sh_link), &symbols))
		return references;
	Elf_Data *entries = elf_getdata(elf_getscn(elf, section->index), NULL);
	Elf_Data *table = elf_getdata(elf_getscn(elf, relocations.sh_link), NULL);
	GElf_Rela entry;
	GElf_Sym symbol;
	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		if (!gelf_getsym(table, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;
		const struct elf_section *home = elf_file_section(file, symbol.st_shndx);
		struct reference reference = {
			entry.r_offset, symbol.st_name || !home
						? elf_strptr(elf, symbols.sh_link, symbol.st_name)
						: home->name
		};
		if (reference.name && *reference.name)
			g_array_append_val(references, reference);
	}
	return references;
}

symbol_table *stubs_read(elf_file *file)
{
	const struct elf_section *section = elf_file_section_named(file, ".plt.sec");
	struct bytes code;
	if (!section)
		section = elf_file_section_named(file, ".plt");
	if (!section || !elf_file_section_data(file, section, &code, NULL))
		return NULL;
	g_autoptr(got) slots = got_read(file);
	symbol_builder *builder = symbol_builder_new();
	for (size_t at = 0; at + STUB_SIZE <= code.size; at += STUB_SIZE) {
		struct symbol symbol = { .address = section->address + at, .size = STUB_SIZE };
		const char *target = got_slot_of_stub(slots, symbol.address).name;
		g_autofree char *name = target ? g_strconcat(target, "@plt", NULL) : NULL;
		if (name)
			symbol_builder_add(builder, name, symbol);
	}
	return symbol_builder_finish(builder);
}
