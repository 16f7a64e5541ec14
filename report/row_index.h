/*
 * Finds a row by its key. Unlike a GHashTable it takes one search to learn that a row is new and
 * to add it, which is what happens at every hit if a probe's values all differ.
 */
#pragma once

#include "report/row.h"

struct row_slot {
	guint hash;
	guint number; /* One more than the row's place in the list; 0 if the slot is free. */
};

struct row_index {
	struct row_slot *slots;
	size_t mask; /* One less than their count. */
};

/* An empty one, which takes about @count rows before it has to grow. */
struct row_index row_index_start(guint count);
void row_index_clear(struct row_index *index);
/*
 * The one of @rows with the key of @wanted, whose key_hash() is @hash. If there is none, this
 * returns NULL and the caller must add it to the end of @rows.
 */
struct row *row_index_claim(struct row_index *index, const GPtrArray *rows,
			    const struct row *wanted, guint hash);
