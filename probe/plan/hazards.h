/* The kernel functions that tracing itself runs through, and that a pattern does not take in. */
#pragma once

#include "probe/plan/plan.h"

/* @symbol may be NULL. */
bool function_is_hazard(const char *symbol);
/* Removes the sites in such functions, with a note, unless the plan has no others. */
void probe_plan_drop_hazards(probe_plan *plan);
