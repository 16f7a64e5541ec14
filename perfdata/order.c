#include "perfdata/order.h"

#include "base/heap.h"

#include <stdbool.h>
#include <string.h>

/* A long run is cut into pieces, so that memory is given back as the merge goes. */
enum {
	RUN_BYTES_MOST = 120 * 1024
};

struct entry {
	uint64_t time;
	uint64_t tag;
	struct perf_event_header record;
};

struct run {
	uint64_t number; /* Breaks ties. */
	size_t read, size;
	uint8_t entries[];
};

struct order_queue {
	GPtrArray *heap;  /* Runs, by the time of their first unread entry. */
	struct run *open; /* Being filled, and not yet in the heap. */
	uint64_t open_time;
	struct run *spent; /* Holds the record last popped. */
	uint64_t runs;
	uint64_t newest, newest_last_round;
	size_t size;
};

static size_t entry_size(const struct perf_event_header *record)
{
	return offsetof(struct entry, record) + ((record->size + 7U) & ~7U);
}

static const struct entry *run_first(const struct run *run)
{
	return (const struct entry *)(run->entries + run->read);
}

static bool run_is_before(const void *one, const void *other)
{
	const struct run *left = one, *right = other;
	uint64_t a = run_first(left)->time;
	uint64_t b = run_first(right)->time;
	return a < b || (a == b && left->number < right->number);
}

static void close_run(order_queue *queue)
{
	struct run *run = g_memdup2(queue->open, sizeof(*run) + queue->open->size);
	run->number = queue->runs++;
	queue->open->size = 0;
	heap_add(queue->heap, run, run_is_before);
}

order_queue *order_queue_new(void)
{
	order_queue *queue = g_new0(order_queue, 1);
	queue->heap = g_ptr_array_new_with_free_func(g_free);
	queue->open = g_malloc0(sizeof(struct run) + RUN_BYTES_MOST);
	return queue;
}

void order_queue_free(order_queue *queue)
{
	if (!queue)
		return;
	g_ptr_array_unref(queue->heap);
	g_free(queue->open);
	g_free(queue->spent);
	g_free(queue);
}

void order_queue_push(order_queue *queue, const struct perf_event_header *record, uint64_t time,
		      uint64_t tag)
{
	size_t size = entry_size(record);
	if (queue->open->size &&
	    (time < queue->open_time || queue->open->size + size > RUN_BYTES_MOST))
		close_run(queue);
	uint8_t *at = queue->open->entries + queue->open->size;
	((struct entry *)at)->time = time;
	((struct entry *)at)->tag = tag;
	memcpy(at + offsetof(struct entry, record), record, record->size);
	queue->open->size += size;
	queue->size += size;
	queue->open_time = time;
	queue->newest = MAX(queue->newest, time);
}

uint64_t order_queue_end_round(order_queue *queue)
{
	uint64_t safe = queue->newest_last_round;
	queue->newest_last_round = queue->newest;
	return safe;
}

const struct perf_event_header *order_queue_pop(order_queue *queue, uint64_t limit, uint64_t *tag)
{
	if (queue->open->size)
		close_run(queue);
	if (!queue->heap->len || run_first(queue->heap->pdata[0])->time > limit)
		return NULL;

	struct run *run = queue->heap->pdata[0];
	const struct entry *entry = run_first(run);
	run->read += entry_size(&entry->record);
	queue->size -= entry_size(&entry->record);
	if (run->read == run->size) {
		g_free(queue->spent);
		queue->spent = g_ptr_array_steal_index_fast(queue->heap, 0);
	}
	heap_sink_first(queue->heap, run_is_before);
	if (tag)
		*tag = entry->tag;
	return &entry->record;
}

size_t order_queue_size(const order_queue *queue)
{
	return queue->size;
}
