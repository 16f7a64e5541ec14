#include "report/row_index.h"

static struct row_index with_slots(size_t slots)
{
	return (struct row_index){ g_new0(guint, slots), g_new(struct row *, slots), slots - 1 };
}

struct row_index row_index_start(guint count)
{
	return with_slots((size_t)4 << g_bit_storage(count));
}

void row_index_clear(struct row_index *index)
{
	g_clear_pointer(&index->hashes, g_free);
	g_clear_pointer(&index->rows, g_free);
}

static void grow(struct row_index *index)
{
	struct row_index larger = with_slots(2 * (index->mask + 1));
	for (size_t old = 0; old <= index->mask; old++) {
		if (!index->hashes[old])
			continue;
		size_t at = index->hashes[old] & larger.mask;
		while (larger.hashes[at])
			at = (at + 1) & larger.mask;
		larger.hashes[at] = index->hashes[old];
		larger.rows[at] = index->rows[old];
	}
	larger.count = index->count;
	row_index_clear(index);
	*index = larger;
}

static bool is_same_key(const struct row *left, const struct row *right)
{
	return left->size == right->size && !memcmp(left->key, right->key, left->size);
}

struct row **row_index_claim(struct row_index *index, const struct row *wanted, guint hash)
{
	if (G_UNLIKELY(index->count > index->mask / 4 * 3))
		grow(index);
	hash = MAX(hash, 1);
	size_t at = hash & index->mask;
	for (; index->hashes[at]; at = (at + 1) & index->mask)
		if (index->hashes[at] == hash && is_same_key(index->rows[at], wanted))
			return &index->rows[at];
	index->hashes[at] = hash;
	index->rows[at] = NULL;
	index->count++;
	return &index->rows[at];
}
