#include "report/stubs.h"

enum {
	STUB_SIZE = 16
};

/* An x86-64 entry jumps through its slot in the GOT, after an endbr64 and a prefix if any. */
static uint64_t x86_slot(struct bytes stub, uint64_t address)
{
	const uint8_t *jump = memmem(stub.data, stub.size, "\xff\x25", 2);
	if (!jump)
		return 0;
	struct reader reader = reader_start(stub, (uint64_t)(jump - stub.data) + 2);
	int64_t distance = reader_int(&reader, 4);
	return address + (uint64_t)(reader.at - stub.data) + (uint64_t)distance;
}

/* An arm64 entry starts with `adrp x16, PAGE` and `ldr x17, [x16, OFFSET]`. */
static uint64_t arm64_slot(struct bytes stub, uint64_t address)
{
	struct reader reader = reader_start(stub, 0);
	uint64_t adrp = reader_uint(&reader, 4);
	uint64_t load = reader_uint(&reader, 4);
	if ((adrp & 0x9f00001f) != 0x90000010)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	return ((address >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * 8;
}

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

/* The address of each slot, to the name of the function that the loader puts there. */
static GHashTable *read_slots(elf_file *file)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) references =
		references_read(file, elf_file_section_named(file, ".rela.plt"));
	for (guint i = 0; i < references->len; i++) {
		const struct reference *slot = &g_array_index(references, struct reference, i);
		g_hash_table_insert(slots, GSIZE_TO_POINTER(slot->place), (char *)slot->name);
	}
	return slots;
}

symbol_table *stubs_read(elf_file *file)
{
	const struct elf_section *section = elf_file_section_named(file, ".plt.sec");
	struct bytes code;
	if (!section)
		section = elf_file_section_named(file, ".plt");
	if (!section || !elf_file_section_data(file, section, &code, NULL))
		return NULL;
	bool is_arm64 = elf_file_header(file)->e_machine == EM_AARCH64;
	g_autoptr(GHashTable) slots = read_slots(file);
	symbol_builder *builder = symbol_builder_new();
	for (size_t at = 0; at + STUB_SIZE <= code.size; at += STUB_SIZE) {
		struct bytes stub = { code.data + at, STUB_SIZE };
		struct symbol symbol = { .address = section->address + at, .size = STUB_SIZE };
		uint64_t slot = (is_arm64 ? arm64_slot : x86_slot)(stub, symbol.address);
		const char *target = g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot));
		g_autofree char *name = target ? g_strconcat(target, "@plt", NULL) : NULL;
		if (name)
			symbol_builder_add(builder, name, symbol);
	}
	return symbol_builder_finish(builder);
}
