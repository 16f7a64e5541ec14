/* A binary heap in a GPtrArray, with the first item at index 0. Inline, and so is the comparison.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool (*heap_order)(const void *left, const void *right);

static inline void heap_add(GPtrArray *items, void *item, heap_order is_before)
{
	guint at = items->len;
	g_ptr_array_add(items, item);
	void **heap = items->pdata;
	for (; at && is_before(item, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = item;
}

/* After the first item has changed, or g_ptr_array_remove_index_fast() has replaced it. */
static inline void heap_sink_first(GPtrArray *items, heap_order is_before)
{
	if (items->len < 2)
		return;
	void **heap = items->pdata;
	void *item = heap[0];
	guint at = 0;
	for (guint child = 1; child < items->len; at = child, child = 2 * at + 1) {
		if (child + 1 < items->len && is_before(heap[child + 1], heap[child]))
			child++;
		if (!is_before(heap[child], item))
			break;
		heap[at] = heap[child];
	}
	heap[at] = item;
}
