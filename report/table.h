/* A profile as the text of `perf report --stdio`. */
#pragma once

#include <stdio.h>

#include "report/call_graph.h"
#include "report/profile.h"

struct table_style {
	struct graph_style graph;
	const char *separator; /* NULL for aligned columns. */
	double least_percent;
	unsigned hidden; /* A bit for each enum sort_kind that a filter has fixed. */
	bool samples, period;
	bool comments, color;
};

void table_print(const profile *result, const struct event_profile *part,
		 const struct table_style *style, FILE *out);
