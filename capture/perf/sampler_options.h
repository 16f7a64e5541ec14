/* How often to sample, and what each sample holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF,
};

enum {
	SAMPLER_DEFAULT_FREQUENCY = 4000,
	SAMPLER_DEFAULT_STACK_BYTES = 8192,
	SAMPLER_MOST_STACK_BYTES = 65528,
};

/* All zeros takes every hit of a tracepoint, and samples other events at the default frequency. */
struct sampler_options {
	uint64_t period, frequency; /* At most one of them. */
	size_t ring_bytes;	    /* For each CPU: a power of two pages. */
	enum call_graph call_graph;
	uint32_t stack_bytes; /* For CALL_GRAPH_DWARF: a multiple of 8. */
	bool raw;	      /* Raw data for every event, not only tracepoints. */
	bool data_address;
	bool switch_events;
	bool overwrite; /* Keep only the newest samples, until SIGUSR2 or the end. */
	bool live;	/* Hand records on within a few hundredths of a second. */
	bool monotonic; /* Times are by CLOCK_MONOTONIC. */
	bool skip_maps; /* No program's address will be looked up. */
};
