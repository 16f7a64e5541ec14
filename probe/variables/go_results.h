/* What a return probe on a Go function can read of its results. */
#pragma once

#include "probe/variables/visible.h"

/* Whether @local is a result of the site's function. Then @object is where the return has it. */
bool go_find_result(const visible *scope, const struct local *local, struct object *object);
/* False for a Go function of which kp can tell neither the type nor the place of the result. */
bool go_check_result(const visible *scope, failure *why);
/* The same by its place among the results, from 0. */
bool go_find_numbered_result(const visible *scope, unsigned number, struct object *object);
