/* A hit of kp trace as a line of text or JSON, whether it is live or comes from a recording. */
#pragma once

#include "perfdata/tracepoint.h"
#include "symbols/stack.h"

/* Everything is borrowed. */
struct trace_line {
	const char *event;
	const struct tracepoint *tracepoint; /* NULL for any other type of event. */
	const struct sample *sample;
	const char *comm;	   /* Not yet safe to show. */
	const struct stack *stack; /* Or NULL. */
};

/* The place of a temporary probe's hit. NULL for an event that is shown as perf shows it. */
const struct schema_site *trace_line_site(const struct trace_line *line);
void trace_print_text(const struct trace_line *line, GString *out);
void trace_print_json(const struct trace_line *line, GString *out);
