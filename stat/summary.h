/* Counts turned into the rows of a report: summed, scaled, averaged over runs, with a rate. */
#pragma once

#include "stat/counts.h"

enum row_state {
	ROW_COUNTED,
	ROW_NOT_COUNTED,
	ROW_NOT_SUPPORTED,
};

/* A mean that is kept up by Welford's method. */
struct mean {
	unsigned count;
	double value, squares;
};

/* The standard error of the mean, and that as a percentage of it. */
double mean_error(const struct mean *mean);
double mean_error_percent(const struct mean *mean);

struct summary_row {
	const struct event *event;
	int cpu; /* -1 for the sum of all. */
	enum row_state state;
	struct mean count; /* Before the event's own scale. */
	struct mean enabled, running;
	double metric;
	const char *metric_unit; /* NULL if there is no metric. */
};

struct summary {
	bool per_cpu;
	bool scale;	     /* Make up for the time in which an event had no counter. */
	GArray *rows;	     /* struct summary_row; the events belong to the counts. */
	struct mean elapsed; /* In nanoseconds; it counts the runs. */
	bool has_usage;
	uint64_t user_time, system_time;
};

struct summary *summary_new(bool per_cpu, bool scale);
void summary_free(struct summary *summary);
typedef struct summary owned_summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_summary, summary_free)

/* Adds one run: what was counted between @before, or the start for NULL, and @now. */
void summary_add(struct summary *summary, const struct counts *now, const struct counts *before);
