/* Prints the hits of a session as they come. */
#pragma once

#include "capture/perf/sampler.h"
#include "capture/traced_reader.h"
#include "symbols/machine.h"

struct trace_options {
	const char *path; /* NULL for stdout. */
	bool json;
	uint64_t most_hits; /* 0 for no limit. */
	bool has_stacks;
	bool with_inlined;
	struct symbol_options symbols;
};

/* Runs @sampler, which has opened @session, and reports its losses. A closed pipe is no failure. */
bool trace_run(struct session *session, struct sampler *sampler, traced_reader *reader,
	       const struct trace_options *options, GError **error);
