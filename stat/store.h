/* Keeps counts in perf's stat records. */
#pragma once

#include "perfdata/writer.h"
#include "stat/counts.h"

/* How the counts were asked for, and so how a report shows them. */
struct stat_config {
	bool per_cpu;
	bool scale;
	unsigned interval_ms; /* 0 for one total. */
};

/* The values of PERF_STAT_TERM_AGGREGATION that kp has. */
enum stat_aggregation {
	STAT_AGGREGATE_NONE = 0,
	STAT_AGGREGATE_GLOBAL = 1,
};

/* Describes the open @session, which the command line @argv asked for. */
bool stat_store_start(perf_writer *writer, const struct session *session,
		      const struct stat_config *config, char *const *argv, GError **error);
/* Adds a round. */
bool stat_store_counts(perf_writer *writer, const struct counts *counts,
		       const struct stat_config *config, GError **error);
