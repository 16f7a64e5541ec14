/* Collects the lines of kp trace, writes them out in batches, and counts them. */
#pragma once

#include "perfdata/output.h"
#include "trace/print.h"

struct trace_options {
	const char *path; /* NULL for stdout. */
	bool json;
	uint64_t max_hits; /* 0 for no limit. */
	bool has_stacks;
	struct stack_options stacks;
	struct symbol_options symbols;
};

typedef struct trace_printer {
	const struct trace_options *options;
	output *out;
	GString *text;
	uint64_t hits;
	bool is_satisfied; /* It has as many as were asked for. */
} trace_printer;

/* @options is borrowed. */
trace_printer *trace_printer_new(const struct trace_options *options, GError **error);
void trace_printer_free(trace_printer *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_printer, trace_printer_free)

/* These fail with ERROR_INTERRUPTED if the reader of a pipe has gone. */
bool trace_printer_add(trace_printer *printer, const struct trace_line *line, GError **error);
bool trace_printer_flush(trace_printer *printer, GError **error);
