/*
 * The events that kp makes itself, for temporary probes. Whichever backend read the values, a hit
 * is stored as the record of an ordinary trace event, so perf reads it too:
 *
 *     common fields | __probe_ip | the schema's fields | duration | kp__* | the strings
 *
 * kp__states has a byte for each value, an enum datum_state. A value that was not read is stored
 * as 0, and the print format has perf show its state in place of that number.
 *
 * The layout follows from the schema alone. A recording keeps the schema among the constant strings
 * of its tracing data, which perf carries along and never looks at.
 */
#pragma once

#include "perfdata/trace_field.h"
#include "value/tree_place.h"

/* Plus the event's id, this is the "address" of a schema among those strings. */
#define SCHEMA_ADDRESS UINT64_C(0x6b70736368000000)

#define TYPED_STATES_NAME "kp__states"

enum {
	TYPED_COMMON_FIELDS = 4,
	TYPED_LOCATOR_BYTES = 4, /* Of a string: its length and offset. */
};

/* A struct trace_field for each field of the record. They borrow from @described. */
GArray *typed_event_lay_out(const schema *described);
/* Whether the format of @tracepoint, which has no schema yet, has its fields where @described does.
 */
bool typed_event_fits(const struct tracepoint *tracepoint, const schema *described);
/* Gives @tracepoint, which was read from that text, its types. Takes @described. */
void typed_event_attach(struct tracepoint *tracepoint, schema *described, bool big_endian);

/* The place that the hit @raw comes from. NULL if the event has no schema, or @raw is damaged. */
const struct schema_site *typed_event_site(const struct tracepoint *tracepoint, struct bytes raw);
/* False unless the hit is a part of a call graph. @tracepoint may be NULL. */
bool typed_event_place(const struct tracepoint *tracepoint, struct bytes raw,
		       struct tree_place *place);
