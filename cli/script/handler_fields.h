/* The fields of a trace event, as Python handlers get them. */
#pragma once

#include "perfdata/tracepoint.h"

struct handler_field {
	const char *name;
	const struct tracepoint *tracepoint;
	const struct trace_field *field; /* The first of its name, or of its whole value. */
	bool is_optional;		 /* It was not asked for, so it has no position. */
};

/* struct handler_field: those with a position in their order, and then the optional ones. */
GArray *handler_fields_list(const struct tracepoint *tracepoint);
/* Appends the value as a pickle. A field that belongs to other sites is an empty tuple. */
void handler_field_pickle(const struct handler_field *listed, struct bytes raw, GString *out);
