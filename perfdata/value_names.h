/* The names that an event's print format or schema gives to the values or bits of its fields. */
#pragma once

#include "perfdata/tracepoint.h"

struct value_name {
	const char *field;
	const char *delimiter; /* Between the names of bits; NULL if whole values are named. */
	uint64_t value;
	const char *name;
	bool is_signed;
};

/* An array of struct value_name, whose texts belong to @tracepoint. */
GArray *tracepoint_value_names(const struct tracepoint *tracepoint);

/* Whether the print format shows the number @field as a word: "state=%s", or "caller=%pS". */
bool tracepoint_spells(const struct tracepoint *tracepoint, const struct trace_field *field);
/* That word for @raw, safe to show; NULL if there is none. */
char *tracepoint_spell(const struct tracepoint *tracepoint, const struct trace_field *field,
		       struct bytes raw);
