/* A plan for temporary probes as JSON, which is data only: see docs/formats.md. */
#pragma once

#include "probe/plan/plan.h"

/* In a program, the symbol that stands for errno, which lies in the importing machine's libc. */
#define ERRNO_SYMBOL "errno"

/* What @plan has left out becomes sentences. */
json_object *plan_to_json(const probe_plan *plan, const struct arch *arch);
/* Checks all but the places. *@arch gets the processor that the plan is for. */
probe_plan *plan_from_json(json_object *object, const struct arch **arch, GError **error);
