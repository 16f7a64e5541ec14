#include "dwarf/index/keyed_symbols.h"

symbol_table *keyed_symbols_read(GBytes *stored, const struct index_key *key)
{
	if (!stored || g_bytes_get_size(stored) < sizeof(*key) ||
	    memcmp(g_bytes_get_data(stored, NULL), key, sizeof(*key)) != 0)
		return NULL;
	g_autoptr(GBytes) table = g_bytes_new_from_bytes(stored, sizeof(*key),
							 g_bytes_get_size(stored) - sizeof(*key));
	return symbol_table_from_bytes(table);
}

void keyed_symbols_pieces(const symbol_table *table, const struct index_key *key,
			  struct bytes pieces[KEYED_SYMBOLS_PIECES])
{
	pieces[0] = (struct bytes){ (const uint8_t *)key, sizeof(*key) };
	pieces[1].data = g_bytes_get_data(symbol_table_bytes(table), &pieces[1].size);
}
