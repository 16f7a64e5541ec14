/*
 * The backend of kp probe: it writes each field into the site's definition, for the kernel to read
 * and show by itself. A field must match what a fetch can say exactly, with nothing left for kp.
 */
#pragma once

#include "probe/plan/backend.h"

extern const struct backend definition_backend;

/* Whether a kernel with these @features takes @argument as the next of @def. */
bool definition_check_argument(const struct tracefs_features *features, const probe_def *def,
			       const struct fetch_argument *argument, failure *why);

/* How a script could work out @wanted, which definition_backend has refused. May find no way. */
struct formula definition_find_formula(struct fetch_place place, const struct plan_field *wanted);
/* "%di * 4 + 1" */
char *formula_format(const struct formula *formula);
