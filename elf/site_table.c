#include "elf/site_table.h"

#include "base/sort.h"

enum {
	/* Sorting it all costs about as much as this many scans. */
	SCANS_MOST = 16,
	/* A query asks about many places in one function, so a scan keeps the sites around. */
	NEIGHBOURHOOD_BYTES = 16 << 10,
};

size_t site_table_count(const struct site_table *table)
{
	return table->stride ? table->bytes.size / table->stride : 0;
}

inline uint64_t site_table_get(const struct site_table *table, size_t index)
{
	size_t offset = index * table->stride;
	if (table->address_size == sizeof(uint64_t)) {
		uint64_t address;
		memcpy(&address, table->bytes.data + offset, sizeof(address));
		return GUINT64_FROM_LE(address);
	}
	uint32_t word;
	memcpy(&word, table->bytes.data + offset, sizeof(word));
	word = GUINT32_FROM_LE(word);
	return table->address_size ? word : table->address + offset + (uint64_t)(int32_t)word;
}

static void collect_sites(struct site_table *table, uint64_t first, uint64_t last)
{
	site_table_clear(table);
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct site_table scanned = *table;
	for (size_t i = 0, count = site_table_count(&scanned); i < count; i++) {
		uint64_t site = site_table_get(&scanned, i);
		if (site - first <= last - first)
			g_array_append_vals(sites, &(uint64_t){ site }, 1);
	}
	sort_by_leading_key(sites);
	table->sorted = sites;
	table->first = first;
	table->last = last;
}

/* Without @sorted, in the table itself. A site that this finds there is one, whatever the order. */
static bool search(const struct site_table *table, const GArray *sorted, uint64_t start,
		   uint64_t end)
{
	for (size_t low = 0, high = sorted ? sorted->len : site_table_count(table); low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t site = sorted ? g_array_index(sorted, uint64_t, middle)
				       : site_table_get(table, middle);
		if (site < start)
			low = middle + 1;
		else if (site >= end)
			high = middle;
		else
			return true;
	}
	return false;
}

bool site_table_has(struct site_table *table, uint64_t start, uint64_t end)
{
	if (!table->sorted || start < table->first || end - 1 > table->last) {
		if (search(table, NULL, start, end))
			return true;
		if (++table->scans > SCANS_MOST)
			collect_sites(table, 0, UINT64_MAX);
		else
			collect_sites(table, start - MIN(start, NEIGHBOURHOOD_BYTES),
				      end + MIN(UINT64_MAX - end, NEIGHBOURHOOD_BYTES));
	}
	return search(table, table->sorted, start, end);
}

void site_table_clear(struct site_table *table)
{
	g_clear_pointer(&table->sorted, g_array_unref);
}
