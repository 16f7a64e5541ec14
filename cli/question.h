/* What kp stat is asked to aggregate in BPF: --by, --hist, --sum and --latency. */
#pragma once

#include "cli/capture.h"

enum question_key {
	QUESTION_KEY_FIRST = 3000, /* Above the keys of cli/stat/options.h. */
	QUESTION_BY = QUESTION_KEY_FIRST,
	QUESTION_HIST,
	QUESTION_SUM,
	QUESTION_LATENCY,
	QUESTION_MOST_KEYS,
};

/* clang-format off */
#define QUESTION_OPTIONS \
	{ QUESTION_BY, 0, "by", "KEYS", "Count by arguments, comm, pid, tid, cpu, stack or ustack" }, \
	{ QUESTION_HIST, 0, "hist", "ARGUMENT", "Show how an argument's values are distributed" }, \
	{ QUESTION_SUM, 0, "sum", "ARGUMENT", "Add up an argument" }, \
	{ QUESTION_LATENCY, 0, "latency", "SPEC", "Time a function's calls, or from one probe to another: A,B" }, \
	{ QUESTION_MOST_KEYS, 0, "max-keys", "N", "Room for N keys, times their buckets (default: 32768)" }
/* clang-format on */

/* One --latency. */
struct timing {
	struct capture_request *begin;
	struct capture_request *end; /* NULL for a function. */
};

/* Start it with question_init(). Strings are borrowed from argv, or kept in `texts`. */
struct question {
	GPtrArray *keys;
	const char *hist, *sum;
	GArray *timings; /* struct timing */
	unsigned most_keys;
	GStringChunk *texts;
};

void question_init(struct question *question);
void question_clear(struct question *question);
/* --latency adds its probes to @capture. */
bool question_take_option(struct question *question, struct capture *capture,
			  const struct given_option *option, GError **error);
bool question_is_asked(const struct question *question);
/* Once all options are in, and before capture_plan(). */
bool question_check(struct question *question, struct capture *capture, GError **error);
/* Adds to @error the kp record and kp report commands that answer the question without BPF. */
void question_hint_recording(const struct question *question, const struct capture *capture,
			     const struct arguments *arguments, GError **error);
