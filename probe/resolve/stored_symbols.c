#include "probe/resolve/stored_symbols.h"

#include "base/log.h"
#include "buildid-cache/store.h"
#include "dwarf/index/index.h"
#include "elf/file_symbols.h"

#define SYMBOLS_NAME "symbols-1"

enum {
	/* Of .symtab. A smaller one is read about as fast as a stored one. */
	MIN_STORED_BYTES = 512 << 10
};

static symbol_table *load(const char *folder, const struct index_key *key)
{
	g_autoptr(GBytes) stored = store_load(folder, SYMBOLS_NAME);
	if (!stored || g_bytes_get_size(stored) < sizeof(*key) ||
	    memcmp(g_bytes_get_data(stored, NULL), key, sizeof(*key)) != 0)
		return NULL;
	g_autoptr(GBytes) table = g_bytes_new_from_bytes(stored, sizeof(*key),
							 g_bytes_get_size(stored) - sizeof(*key));
	return symbol_table_from_bytes(table);
}

symbol_table *stored_symbols_read(elf_file *file)
{
	const struct elf_section *section = elf_file_section_named(file, ".symtab");
	g_autofree char *folder =
		section && section->size >= MIN_STORED_BYTES ? index_folder_of(file) : NULL;
	struct index_key key = index_key_of(file);
	symbol_table *table = load(folder, &key);
	if (table)
		return table;
	table = symbol_table_read(file, NULL);
	struct bytes pieces[] = { { (const uint8_t *)&key, sizeof(key) }, { 0 } };
	pieces[1].data = g_bytes_get_data(symbol_table_bytes(table), &pieces[1].size);
	g_autoptr(GError) error = NULL;
	if (folder && !store_save(folder, SYMBOLS_NAME, pieces, G_N_ELEMENTS(pieces), &error))
		log_verbose("The symbols are not kept: %s", error->message);
	return table;
}
