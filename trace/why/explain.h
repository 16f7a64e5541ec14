/*
 * Says why one call has failed, from the hits of that very call.
 *
 * It rebuilds the path of the outermost function (path.h), and looks where the returned value came
 * from (code/origins.h). If that is a call, it does the same in the callee. If it is a constant, it
 * finds the test that chose it (decider.h). Where a path has a gap, it names no line, and asks for
 * the probes that would close the gap at the next occurrence.
 */
#pragma once

#include "trace/why/journal.h"
#include "trace/why/suspects.h"

struct inquest {
	atlas *map;
	suspects *all;
	const journal *log;
};

/* The low @bytes of @number are what @call has returned. */
struct cause *explain(const struct inquest *facts, const struct activation *call, uint64_t number,
		      unsigned bytes);

/* Reads the values of a hit, up to the field @last, which may be NULL and is left out. */
struct shown_values shown_values_read(const struct tracepoint *format, struct bytes raw,
				      const char *last);
