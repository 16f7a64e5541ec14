/*
 * Plans a capture with --graph. Each function becomes a probe on its return, which brings the
 * arguments, the result and the duration; bpf/kernel/trees.h keeps those under a call of the root.
 */
#pragma once

#include "capture/state.h"

enum {
	DEFAULT_GRAPH_DEPTH = 3,
	MAX_GRAPH_DEPTH = 64,
};

/* In place of capture_plan_probe() for each request. It may add one, for what the root can call. */
bool graph_plan(struct capture *capture, GError **error);
/* Once the requests have their tables. */
bool graph_check_tables(const struct capture *capture, GError **error);
