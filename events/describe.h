/* Tells a recording what its events are. */
#pragma once

#include "events/event.h"
#include "perfdata/writer.h"

/*
 * Adds the attrs, names and tracepoint formats of @events. An event goes by the ids of its open
 * descriptors or, with @numbered, by its index plus one.
 */
bool events_describe(const GPtrArray *events, bool numbered, perf_writer *writer, GError **error);
/* The ids (uint64_t) that the samples of the open @event carry. */
GArray *event_list_ids(const struct event *event);
/* Adds their {groups}, if there are any. */
void events_describe_groups(const GPtrArray *events, perf_writer *writer);
