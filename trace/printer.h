/* Collects the lines of kp trace, writes them out in batches, and counts them. */
#pragma once

#include "capture/trees.h"
#include "perfdata/output.h"
#include "trace/print.h"

struct trace_options {
	const char *path; /* NULL for stdout. */
	bool json;
	uint64_t max_hits; /* 0 for no limit. */
	bool is_filtered;  /* A recording is read through a filter. */
	bool has_stacks;
	bool has_writers; /* Each hit is a write to a variable. */
	paths *followed;  /* For --path; else NULL. */
	unsigned width;	  /* Of the terminal; 0 for anything else. */
	struct replay_options reading;
};

typedef struct trace_printer {
	const struct trace_options *options;
	output *out;
	GString *text;
	trees *graph;
	GString *node;	     /* Room to describe one of its calls. */
	uint64_t round_time; /* Of the hit that last ended a round of the graph. */
	uint64_t hits;	     /* A tree counts as one. */
	bool is_satisfied;   /* It has as many as were asked for. */
} trace_printer;

/* @options is borrowed. */
trace_printer *trace_printer_new(const struct trace_options *options, GError **error);
void trace_printer_free(trace_printer *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_printer, trace_printer_free)

/* Prints a HIT_SAMPLE, and writes all out at a HIT_PAUSE. ERROR_INTERRUPTED: the reader has gone.
 */
bool trace_printer_take(trace_printer *printer, struct hit *hit, GError **error);
/* After the last hit. */
bool trace_printer_finish(trace_printer *printer, GError **error);
