/*
 * Puts records from several rings in time order; equal times keep their order of arrival.
 *
 * Each ring is nearly sorted, so the queue keeps copies in sorted runs and merges those. After a
 * pass over all rings, nothing older than the newest time of the pass before can still arrive:
 *
 *	push each record of each ring;
 *	uint64_t safe = order_queue_end_round(queue);
 *	while ((record = order_queue_pop(queue, safe, &tag)))
 *		use(record);
 *
 * A live reader may pop up to any other limit that it trusts, and UINT64_MAX empties the queue.
 */
#pragma once

#include <glib.h>

#include "perfdata/format.h"

typedef struct order_queue order_queue;

order_queue *order_queue_new(void);
void order_queue_free(order_queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(order_queue, order_queue_free)

/* Copies @record. @tag is the caller's, and comes back with it. */
void order_queue_push(order_queue *queue, const struct perf_event_header *record, uint64_t time,
		      uint64_t tag);
uint64_t order_queue_end_round(order_queue *queue);
/* The oldest record if its time is at most @limit, or NULL. Valid until the next push or pop. */
const struct perf_event_header *order_queue_pop(order_queue *queue, uint64_t limit, uint64_t *tag);
/* The bytes that are waiting; 0 if the queue is empty. */
size_t order_queue_size(const order_queue *queue);
