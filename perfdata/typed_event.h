/* Writes typed events, which perfdata/typed_layout.h describes, and includes all that reads them.
 */
#pragma once

#include "perfdata/tracepoint.h"
#include "perfdata/typed_json.h"
#include "perfdata/typed_layout.h"
#include "perfdata/typed_print.h"

/* One hit, to be stored. */
struct typed_hit {
	uint64_t address; /* Of the probe; for the kernel's return probe, of the function. */
	uint64_t caller;  /* Only for that kind of probe. */
	uint32_t thread;
	uint32_t site; /* Its index in the schema. */
	uint64_t owner, frame;
	struct tree_place place;
	struct datum duration;
	const struct datum *values; /* One for each element of each field, in order. */
};

/* The text of the event's format file. */
char *typed_event_format(const schema *described, const char *name, uint64_t id);
/* Replaces the contents of @raw. */
void typed_event_encode(const struct tracepoint *tracepoint, const struct typed_hit *hit,
			GByteArray *raw);
