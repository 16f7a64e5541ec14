#include "elf/site_table.h"

/* Sorting costs about as much as this many scans. */
enum {
	SCANS_MOST = 64
};

size_t site_table_count(const struct site_table *table)
{
	return table->stride ? table->bytes.size / table->stride : 0;
}

uint64_t site_table_get(const struct site_table *table, size_t index)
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

static int compare_addresses(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static void sort_sites(struct site_table *table)
{
	size_t count = site_table_count(table);
	table->sorted = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), (guint)count);
	for (size_t i = 0; i < count; i++) {
		uint64_t site = site_table_get(table, i);
		g_array_append_val(table->sorted, site);
	}
	g_array_sort(table->sorted, compare_addresses);
}

/* A site that this finds is there even if the table is not in order. */
static bool search(const struct site_table *table, uint64_t start, uint64_t end)
{
	for (size_t low = 0, high = site_table_count(table); low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t site = table->sorted ? g_array_index(table->sorted, uint64_t, middle)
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
	if (search(table, start, end))
		return true;
	if (table->sorted)
		return false;
	if (++table->scans > SCANS_MOST) {
		sort_sites(table);
		return search(table, start, end);
	}
	for (size_t i = 0, count = site_table_count(table); i < count; i++)
		if (site_table_get(table, i) - start < end - start)
			return true;
	return false;
}

void site_table_clear(struct site_table *table)
{
	g_clear_pointer(&table->sorted, g_array_unref);
}
