/* A ring for each CPU, shared by all the events that write in one direction. */
#pragma once

#include "events/ring.h"
#include "events/session.h"

typedef struct ring_set ring_set;

/* The size for each CPU if none is given. */
size_t ring_set_default_bytes(guint cpus, bool large_samples);

/* For the open @events whose write_backward equals @backward. */
ring_set *ring_set_new(const GPtrArray *events, size_t bytes, bool backward, GError **error);
void ring_set_free(ring_set *set);

/* Takes in the descriptors that @session has opened again. ring_set_wait() does so itself. */
void ring_set_update(ring_set *set, const struct session *session);
/* Waits on @session until a ring fills past its watermark. */
enum session_wake ring_set_wait(ring_set *set, struct session *session, gint64 deadline);
bool ring_set_drain(ring_set *set, record_consumer consume, void *context, GError **error);
