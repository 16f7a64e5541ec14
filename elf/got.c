#include "elf/got.h"

#include "elf/relocations.h"

enum {
	JUMP_END_MOST = 11 /* endbr64, a prefix and the jump. */
};

struct got {
	elf_file *file;
	const struct elf_section *parts[2]; /* Each may be NULL. */
	GHashTable *relocated;		    /* A struct got_slot by its address. */
};

static bool holds(const got *table, uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table->parts); i++)
		if (table->parts[i] && address - table->parts[i]->address < table->parts[i]->size)
			return true;
	return false;
}

static void add_relocations(got *table, const struct elf_section *section)
{
	struct relocation_walk walk = relocations_of(elf_file_handle(table->file), section);
	for (struct relocation entry; relocation_next(&walk, &entry);) {
		if (!holds(table, entry.place))
			continue;
		struct got_slot slot = { entry.symbol.st_value + entry.addend,
					 relocation_symbol_name(&walk, &entry) };
		if (entry.symbol.st_name && entry.symbol.st_shndx == SHN_UNDEF)
			slot.address = 0;
		g_hash_table_insert(table->relocated, GSIZE_TO_POINTER(entry.place),
				    g_memdup2(&slot, sizeof(slot)));
	}
}

got *got_read(elf_file *file)
{
	got *table = g_new(got, 1);
	*table = (got){ file,
			{ elf_file_section_named(file, ".got"),
			  elf_file_section_named(file, ".got.plt") },
			g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	add_relocations(table, elf_file_section_named(file, ".rela.dyn"));
	add_relocations(table, elf_file_section_named(file, ".rela.plt"));
	return table;
}

void got_free(got *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->relocated);
	g_free(table);
}

struct got_slot got_slot_at(const got *table, uint64_t address)
{
	const struct got_slot *relocated =
		g_hash_table_lookup(table->relocated, GSIZE_TO_POINTER(address));
	if (relocated)
		return *relocated;
	if (!holds(table, address))
		return (struct got_slot){ 0 };
	struct reader reader = reader_start(elf_file_bytes_at(table->file, address), 0);
	bool is_64 = elf_file_header(table->file)->e_ident[EI_CLASS] == ELFCLASS64;
	return (struct got_slot){ reader_uint(&reader, is_64 ? 8 : 4) };
}

static uint64_t x86_slot(struct bytes stub, uint64_t address)
{
	const uint8_t *jump = memmem(stub.data, MIN(stub.size, JUMP_END_MOST), "\xff\x25", 2);
	if (!jump)
		return 0;
	struct reader reader = reader_start(stub, (uint64_t)(jump - stub.data) + 2);
	int64_t distance = reader_int(&reader, 4);
	return address + (uint64_t)(reader.at - stub.data) + (uint64_t)distance;
}

/* A stub starts with `adrp x16, PAGE` and `ldr x17, [x16, OFFSET]`. */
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

struct got_slot got_slot_of_stub(const got *table, uint64_t address)
{
	struct bytes stub = elf_file_bytes_at(table->file, address);
	const struct elf_section *section = elf_file_section_at(table->file, address);
	if (!stub.size || !section || !g_str_has_prefix(section->name, ".plt"))
		return (struct got_slot){ 0 };
	bool is_arm64 = elf_file_header(table->file)->e_machine == EM_AARCH64;
	return got_slot_at(table, (is_arm64 ? arm64_slot : x86_slot)(stub, address));
}
