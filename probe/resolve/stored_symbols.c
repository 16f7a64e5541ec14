#include "probe/resolve/stored_symbols.h"

#include "base/log.h"
#include "buildid-cache/store.h"
#include "dwarf/index/keyed_symbols.h"
#include "elf/file_symbols.h"

#define SYMBOLS_NAME "symbols-2"

enum {
	/* Of .symtab. A smaller one is read about as fast as a stored one. */
	MIN_STORED_BYTES = 512 << 10
};

symbol_table *stored_symbols_read(elf_file *file)
{
	const struct elf_section *section = elf_file_section_named(file, ".symtab");
	g_autofree char *folder =
		section && section->size >= MIN_STORED_BYTES ? index_folder_of(file) : NULL;
	if (!folder)
		return symbol_table_read(file, NULL);
	struct index_key key = index_key_of(file);
	g_autoptr(GBytes) stored = store_load(folder, SYMBOLS_NAME);
	symbol_table *table = keyed_symbols_read(stored, &key);
	if (table)
		return table;
	table = symbol_table_read(file, NULL);
	struct bytes pieces[KEYED_SYMBOLS_PIECES];
	keyed_symbols_pieces(table, &key, pieces);
	g_autoptr(GError) error = NULL;
	if (!store_save(folder, SYMBOLS_NAME, pieces, G_N_ELEMENTS(pieces), &error))
		log_verbose("The symbols are not kept: %s", error->message);
	return table;
}
