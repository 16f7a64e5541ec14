/*
 * Finds a row by its key. Unlike a GHashTable it takes one search to learn that a row is new and
 * to add it, which is what happens at every hit if a probe's values all differ.
 */
#pragma once

#include "report/row.h"

struct row_index {
	guint *hashes; /* 0 in a free slot. */
	struct row **rows;
	size_t mask; /* One less than the number of slots. */
	size_t count;
};

/* An empty one, which takes at least @count rows before it has to grow. */
struct row_index row_index_start(guint count);
void row_index_clear(struct row_index *index);
/*
 * The slot of the row with the key of @wanted, whose key_hash() is @hash. If it holds NULL the key
 * is new, and the caller must put a row there.
 */
struct row **row_index_claim(struct row_index *index, const struct row *wanted, guint hash);
