/* What a temporary probe on a return reads without being asked to. */
#pragma once

#include "probe/plan/plan.h"

struct implied_values {
	bool parameters; /* If it names no argument. */
	bool result;
	bool untyped_result; /* Even one whose type is not known. */
};

/* As probe_plan_new(), with as much of @wanted as can be read. @spec is left as it was. */
probe_plan *probe_plan_with_implied(target *opened, probe_spec *spec,
				    const struct plan_options *options,
				    struct implied_values wanted, GError **error);
/* Among many functions, some lack a result or a parameter that nobody has asked for. */
void probe_plan_drop_needless_omissions(const probe_plan *plan, const probe_spec *spec);
