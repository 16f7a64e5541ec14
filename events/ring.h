/* The ring buffer through which the kernel hands over one CPU's records. */
#pragma once

#include <linux/perf_event.h>

#include "base/reader.h"

struct ring;

/* Takes whole records, oldest first, which are valid only during the call. */
typedef bool (*record_consumer)(void *context, struct bytes records, GError **error);

/*
 * Maps @size bytes, a power of two pages, for the event @fd, which stays the caller's. A @backward
 * ring is for an event with write_backward: the kernel overwrites its oldest records.
 * Too little locked memory is ERROR_PERMISSION.
 */
struct ring *ring_new(int fd, size_t size, bool backward, GError **error);
/* A ring in @memory that something else owns: a control page, then @size bytes. */
struct ring *ring_new_in(void *memory, size_t size, bool backward);
void ring_free(struct ring *ring);
typedef struct ring owned_ring;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_ring, ring_free)

/* Hands over the records that have come since the last call. */
bool ring_drain(struct ring *ring, record_consumer consume, void *context, GError **error);
