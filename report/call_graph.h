/* The stacks of one row as text, in perf's four shapes. */
#pragma once

#include "report/call_tree.h"

enum graph_shape {
	GRAPH_TREE,    /* Percentages of all samples. */
	GRAPH_FRACTAL, /* Percentages of the branch above. */
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

struct graph_style {
	enum graph_shape shape;
	enum {
		GRAPH_PERCENT,
		GRAPH_PERIOD,
		GRAPH_COUNT
	} value;
	enum {
		GRAPH_ANY_ORDER,
		GRAPH_CALLER,
		GRAPH_CALLEE
	} order;
	bool by_line;
	double least_percent;
	unsigned most_branches; /* 0 for all. */
};

/* Takes in the value of -g, such as "fractal,5,caller". */
bool graph_style_parse(struct graph_style *style, const char *text, GError **error);

/* The nodes at which paths end, the heaviest first. */
GPtrArray *call_graph_paths(const call_tree *graph);
/* @all is the period of the whole event. A tree that starts at @shown does not repeat it. */
void call_graph_print(const call_tree *graph, const struct graph_style *style, uint64_t all,
		      const struct function *shown, GString *out);
