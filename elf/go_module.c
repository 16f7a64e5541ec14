/*
 * An external linker may merge the table into another section, and its header need not say where
 * the code starts. Both are in the runtime's `moduledata`, a row of words among the variables.
 */
#include "elf/go_module.h"

#include "elf/relocations.h"

/* Places in `moduledata`. That of the function data changes from release to release. */
enum {
	WORD_TABLE = 0,
	WORD_NAMES = 1,
	WORD_FIRST_ENTRY = 20,
	WORD_TEXT = 22,
	WORD_DATA_FIRST = 36,
	WORD_DATA_LAST = 52,
};

enum {
	HEADER_BYTES_MOST = 256
};

struct words {
	struct bytes bytes;
	unsigned size;
};

static uint64_t word_at(const struct words *words, uint64_t index)
{
	struct reader reader = reader_start(words->bytes, index * words->size);
	return reader_uint(&reader, words->size);
}

/* lld leaves a pointer as zero in the file, and has its value only in a relocation. */
static void fill_pointers(const elf_file *file, uint64_t address, uint8_t *data, size_t size,
			  unsigned word)
{
	struct relocation_walk walk =
		relocations_of(elf_file_handle(file), elf_file_section_named(file, ".rela.dyn"));
	for (struct relocation entry; relocation_next(&walk, &entry);) {
		uint64_t offset = entry.place - address;
		uint64_t value = GUINT64_TO_LE(entry.addend +
					       (entry.has_symbol ? entry.symbol.st_value : 0));
		if (offset < size && word <= size - offset)
			memcpy(data + offset, &value, word);
	}
}

static bool open_from(struct go_table *table, elf_file *file, const struct words *words,
		      uint64_t start)
{
	uint64_t address = word_at(words, start + WORD_TABLE);
	uint64_t header_size = word_at(words, start + WORD_NAMES) - address;
	struct go_function first;
	if (!header_size || header_size > HEADER_BYTES_MOST ||
	    !go_table_open_at(table, file, address, word_at(words, start + WORD_TEXT)) ||
	    !table->text || table->names != header_size || !go_table_get(table, 0, &first) ||
	    first.entry != word_at(words, start + WORD_FIRST_ENTRY))
		return false;
	for (uint64_t i = WORD_DATA_FIRST; i <= WORD_DATA_LAST; i++) {
		table->function_data = word_at(words, start + i);
		if (go_table_confirms_data(table))
			return true;
	}
	table->function_data = 0;
	return true;
}

static bool search_section(struct go_table *table, elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section_named(file, name);
	struct bytes stored;
	if (!elf_file_section_data(file, section, &stored, NULL) || !stored.size)
		return false;
	g_autofree uint8_t *copy = g_memdup2(stored.data, stored.size);
	struct words words = { { copy, stored.size },
			       elf_file_header(file)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4 };
	fill_pointers(file, section->address, copy, stored.size, words.size);
	for (uint64_t i = 0; i < stored.size / words.size; i++)
		if (open_from(table, file, &words, i))
			return true;
	return false;
}

bool go_module_open_table(struct go_table *table, elf_file *file)
{
	return elf_file_is_go(file) && (search_section(table, file, ".go.module") ||
					search_section(table, file, ".noptrdata"));
}
