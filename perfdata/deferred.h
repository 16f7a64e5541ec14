/*
 * Brings samples together with their deferred user stacks (perf record --call-graph fp,defer).
 *
 * The chain of such a sample ends in a cookie. The kernel walks the user stack when the thread
 * next leaves the kernel, and writes it in a record with that cookie: one for all samples of a
 * system call, and as much later as the call takes. This queue keeps a sample, and every record
 * behind it, until the stack has come or cannot come any more. So the order is kept, and with it
 * the names and mappings that the sample's thread had.
 */
#pragma once

#include "perfdata/sample.h"

enum {
	/* Past this, a sample that still waits steps aside, and leaves when its stack comes. */
	MAX_DEFERRED_BYTES = 128 << 20
};

typedef struct deferred_queue deferred_queue;

deferred_queue *deferred_queue_new(void);
void deferred_queue_free(deferred_queue *queue);

/* Whether the chain of @sample ends in a cookie. */
bool sample_is_deferred(const struct sample *sample);

/* Copies @record, which is of the event with @attr. @tag comes back with it. */
void deferred_queue_push(deferred_queue *queue, const struct perf_event_attr *attr,
			 const struct perf_event_header *record, uint64_t tag);
/* The next record that need not wait, or NULL. With @is_last none waits. Valid until the next. */
const struct perf_event_header *deferred_queue_pop(deferred_queue *queue, bool is_last,
						   uint64_t *tag);
/*
 * Gives @sample, the deferred one that was last popped, a chain with the user frames in place of
 * the cookie. False if they never came: it then has the kernel's frames alone.
 */
bool deferred_queue_complete(deferred_queue *queue, struct sample *sample);
