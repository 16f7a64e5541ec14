/* What kp stat is asked to add up: --by, --hist, --sum and --latency. */
#pragma once

#include "cli/capture_options.h"

enum aggregate_key {
	AGGREGATE_KEY_FIRST = 3000, /* Above the keys of cli/stat/options.h. */
	AGGREGATE_BY = AGGREGATE_KEY_FIRST,
	AGGREGATE_HIST,
	AGGREGATE_SUM,
	AGGREGATE_LATENCY,
	AGGREGATE_TOP,
	AGGREGATE_MAX_KEYS,
};

/* clang-format off */
#define AGGREGATE_OPTIONS \
	{ AGGREGATE_BY, 0, "by", "KEYS", "Count by arguments, comm, pid, tid, cpu, stack or ustack" }, \
	{ AGGREGATE_HIST, 0, "hist", "ARGUMENT", "Show how an argument's values are distributed" }, \
	{ AGGREGATE_SUM, 0, "sum", "ARGUMENT", "Add up an argument" }, \
	{ AGGREGATE_LATENCY, 0, "latency", "PROBE", "Time a function's calls, or the span between two probes: BEGIN,END" }, \
	{ AGGREGATE_TOP, 0, "top", "N", "Show only the first N keys of each table" }, \
	{ AGGREGATE_MAX_KEYS, 0, "max-keys", "N", "Make room for N keys; each histogram bucket takes one (default 32768)" }
/* clang-format on */

/* Strings are borrowed from argv, or kept in `texts`. */
struct aggregate_options {
	GPtrArray *keys;
	const char *hist, *sum;
	bool has_latency;
	guint64 top, max_keys; /* 0 if they were not given. */
	GPtrArray *names;      /* For the capture's `tally_names`. */
	GStringChunk *texts;
};

void aggregate_options_init(struct aggregate_options *asked);
void aggregate_options_clear(struct aggregate_options *asked);
/* --latency adds its probes to @chosen. */
bool aggregate_options_take(struct aggregate_options *asked, struct capture_options *chosen,
			    const struct given_option *option, GError **error);
bool aggregate_options_are_given(const struct aggregate_options *asked);
/* Once all options are in, and before capture_plan(). */
bool aggregate_options_apply(struct aggregate_options *asked, struct capture *capture,
			     GError **error);
