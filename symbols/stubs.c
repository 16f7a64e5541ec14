#include "symbols/stubs.h"

#include "elf/got.h"

enum {
	STUB_SIZE = 16
};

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
