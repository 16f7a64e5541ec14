/* The trees of a call graph, as indented text or as nested JSON. */
#pragma once

#include "capture/replay.h"
#include "capture/trees.h"

/* False for a hit that is no part of a graph. */
bool graph_find_place(const struct hit *hit, struct tree_place *place);
/* What is kept for a call under the root: its line of text, without a newline or an indent. */
void graph_describe_call(const struct hit *hit, GString *out);

/* Each node's data is its text, as kp trace prints a hit for the root, or else as above. */
void graph_print_text(const struct tree *printed, GString *out);
/* Each node's data is a line of JSON. */
void graph_print_json(const struct tree *printed, GString *out);
