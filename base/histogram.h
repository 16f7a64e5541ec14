/*
 * A distribution of numbers or durations: count, extremes, percentiles and bars.
 *
 * Values are kept exactly until there are HISTOGRAM_EXACT_MOST different ones. From then on each is
 * rounded down to its first HISTOGRAM_PRECISION_BITS bits, so memory stays flat.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	HISTOGRAM_EXACT_MOST = 65536,
	HISTOGRAM_PRECISION_BITS = 11, /* Within 0.1%. */
	HISTOGRAM_LISTED_MOST = 20,    /* Up to this many different numbers get a bar each. */
};

enum histogram_kind {
	HISTOGRAM_UNSIGNED,
	HISTOGRAM_SIGNED, /* Values are int64_t, cast. */
	HISTOGRAM_NANOSECONDS,
};

struct histogram_summary {
	enum histogram_kind kind;
	uint64_t count;
	uint64_t min, p50, p90, p99, max; /* Percentiles are by nearest rank. */
	double mean;
	double error; /* How far off a percentile may be, as a fraction; 0 if exact. */
};

struct histogram_bar {
	uint64_t low, high; /* Both belong to the bar. */
	uint64_t count;
};

typedef struct histogram histogram;

histogram *histogram_new(enum histogram_kind kind);
void histogram_free(histogram *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(histogram, histogram_free)

void histogram_add(histogram *values, uint64_t value, uint64_t count);
/* For counts that were bucketed elsewhere: how far off the added values are, and the true ends. */
void histogram_set_rounding(histogram *values, double error, uint64_t min, uint64_t max);

struct histogram_summary histogram_summarize(const histogram *values);
/*
 * struct histogram_bar, ascending. A bar for each number if they are few and exact; otherwise for
 * each power of two, or for durations each step of 1, 2, 5, 10, empty ones between included.
 */
GArray *histogram_bars(const histogram *values);

/* "-5", or "1.06 ms". */
char *histogram_format_value(enum histogram_kind kind, uint64_t value);
/* Appends the summary and the bars, each line indented by two blanks. */
void histogram_print(const histogram *values, GString *out);
