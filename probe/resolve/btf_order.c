#include "probe/resolve/btf_order.h"

enum {
	NEIGHBOURS = 128,	/* The functions that are looked at, on each side. */
	MAX_FILE_RECORDS = 1024 /* Records that are further apart are of different files. */
};

struct ranking {
	const symbol_table *symbols;
	btf_rank_finder find_rank;
	const void *context;
};

/* 0 unless the symbol is a function whose record can be told by its name. */
static uint32_t rank_at(const struct ranking *ranking, size_t index)
{
	const struct symbol *symbol = symbol_table_get(ranking->symbols, index);
	const char *name = symbol_name(ranking->symbols, symbol);
	uint32_t rank = ranking->find_rank(ranking->context, name);
	g_autoptr(GPtrArray) named = rank ? symbol_table_named(ranking->symbols, name) : NULL;
	return named && named->len == 1 ? rank : 0;
}

/* The ranks of the functions on one side that may be of the same file, nearest first. */
static size_t list_neighbours(const struct ranking *ranking, size_t index, int step,
			      uint32_t ranks[NEIGHBOURS])
{
	uint32_t own = rank_at(ranking, index);
	size_t count = 0, seen = 0;
	for (index += (size_t)step;
	     seen < NEIGHBOURS && index < symbol_table_count(ranking->symbols);
	     index += (size_t)step) {
		uint32_t rank = rank_at(ranking, index);
		seen += rank != 0;
		if (rank && MAX(rank, own) - MIN(rank, own) < MAX_FILE_RECORDS)
			ranks[count++] = rank;
	}
	return count;
}

bool btf_order_confirms(const symbol_table *symbols, size_t index, btf_rank_finder find_rank,
			const void *context)
{
	const struct ranking ranking = { symbols, find_rank, context };
	uint32_t own = rank_at(&ranking, index), before[NEIGHBOURS], after[NEIGHBOURS];
	size_t before_count = list_neighbours(&ranking, index, -1, before);
	size_t after_count = list_neighbours(&ranking, index, 1, after);
	/* Files near a global function tend to see its declaration, so only a far one counts. */
	if (symbol_table_get(symbols, index)->binding != SYMBOL_LOCAL)
		return before_count || after_count || own <= MAX_FILE_RECORDS;

	/* Looks for a border between files that has the record before it, and the code after it. */
	uint32_t least_later = UINT32_MAX;
	for (size_t i = 0; i < after_count; i++)
		least_later = MIN(least_later, after[i]);
	for (size_t border = 0; own < least_later; border++) {
		uint32_t most_earlier = 0;
		for (size_t i = border; i < before_count; i++)
			most_earlier = MAX(most_earlier, before[i]);
		if (most_earlier < least_later)
			return false;
		least_later = MIN(least_later, before[border]);
	}
	return true;
}
