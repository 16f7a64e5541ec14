/* One of the kernel's tables of code addresses: ftrace sites, jump labels, BUG sites. */
#pragma once

#include "base/reader.h"

struct site_table {
	struct bytes bytes;
	uint64_t address; /* Of the table. */
	unsigned stride;
	/* Each entry starts with an address of this size, or, for 0, a 32-bit distance to one. */
	unsigned address_size;

	unsigned scans;
	GArray *sorted; /* The sites from `first` to `last`. */
	uint64_t first, last;
};

size_t site_table_count(const struct site_table *table);
uint64_t site_table_get(const struct site_table *table, size_t index);
/* Whether a site lies in [@start, @end). The table need not be in order. */
bool site_table_has(struct site_table *table, uint64_t start, uint64_t end);
void site_table_clear(struct site_table *table);
