/* Trace events: their formats, read by libtraceevent, and their hits as text. */
#pragma once

#include "perfdata/trace_field.h"

typedef struct tracepoint_set tracepoint_set;

/* An empty set for this machine's byte order and size of long. */
tracepoint_set *tracepoint_set_new(void);
void tracepoint_set_free(tracepoint_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tracepoint_set, tracepoint_set_free)

/* Adds the text of events/GROUP/EVENT/format. The set owns the result. */
const struct tracepoint *tracepoint_set_add(tracepoint_set *set, const char *group,
					    const char *format, GError **error);
/* Gives the event @id the types in @text, from schema_format(). */
bool tracepoint_set_add_schema(tracepoint_set *set, uint64_t id, const char *text, GError **error);
/* Adds every format in a recording's tracing data. On failure, those that could be read stay. */
bool tracepoint_set_read(tracepoint_set *set, struct bytes tracing_data, GError **error);
const struct tracepoint *tracepoint_set_find(const tracepoint_set *set, uint64_t id);

/* The name of the kernel function at @address, and its @start; NULL if unknown. */
typedef const char *(*tracepoint_resolver)(void *data, uint64_t address, uint64_t *start);
/* For formats that print an address as a symbol. */
void tracepoint_set_resolver(tracepoint_set *set, tracepoint_resolver resolver, void *data);

/* Appends @raw as the event's print format lays it out, on one line and safe for a terminal. */
void tracepoint_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out);
