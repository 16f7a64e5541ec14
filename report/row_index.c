#include "report/row_index.h"

struct row_index row_index_start(guint count)
{
	size_t slots = (size_t)4 << g_bit_storage(count);
	return (struct row_index){ g_new0(struct row_slot, slots), slots - 1 };
}

void row_index_clear(struct row_index *index)
{
	g_clear_pointer(&index->slots, g_free);
}

static void grow(struct row_index *index)
{
	size_t mask = 2 * index->mask + 1;
	struct row_slot *slots = g_new0(struct row_slot, mask + 1);
	for (const struct row_slot *old = index->slots; old <= index->slots + index->mask; old++) {
		size_t at = old->hash & mask;
		while (old->number && slots[at].number)
			at = (at + 1) & mask;
		if (old->number)
			slots[at] = *old;
	}
	g_free(index->slots);
	*index = (struct row_index){ slots, mask };
}

struct row *row_index_claim(struct row_index *index, const GPtrArray *rows,
			    const struct row *wanted, guint hash)
{
	if (G_UNLIKELY(rows->len > index->mask / 4 * 3))
		grow(index);
	size_t at = hash & index->mask;
	for (; index->slots[at].number; at = (at + 1) & index->mask) {
		if (index->slots[at].hash != hash)
			continue;
		struct row *row = rows->pdata[index->slots[at].number - 1];
		if (row->size == wanted->size && !memcmp(row->key, wanted->key, row->size))
			return row;
	}
	index->slots[at] = (struct row_slot){ hash, rows->len + 1 };
	return NULL;
}
