/* A symbol table as it is stored beside an index: after the key of the file that it derives from.
 */
#pragma once

#include "dwarf/index/index.h"
#include "elf/symbols.h"

enum {
	KEYED_SYMBOLS_PIECES = 2
};

/* NULL if @stored is NULL, damaged, or under another key. */
symbol_table *keyed_symbols_read(GBytes *stored, const struct index_key *key);
/* What to save. The @pieces borrow from @table and @key. */
void keyed_symbols_pieces(const symbol_table *table, const struct index_key *key,
			  struct bytes pieces[KEYED_SYMBOLS_PIECES]);
