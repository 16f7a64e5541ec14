/*
 * The returns of inlined calls, for temporary probes with BPF. Each copy gets a site at each of its
 * exits (probe/plan/inlined_exits.h), and is paired with its entry under a number of its own.
 */
#pragma once

#include "probe/plan/sites.h"

/* For those struct site of @entries that are inlined. One that it cannot do is left out. */
void planner_add_inlined_returns(struct planner *planner, const GArray *entries, bool has_entries);
