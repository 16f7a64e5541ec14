/* this_cpu(): the copy of per-CPU data that belongs to the CPU which has the hit. */
#pragma once

#include "probe/variables/object.h"

/* For a @name that was refused with @why: one that only BTF describes, or that a module imports. */
bool this_cpu_find_by_symbol(target *opened, const char *name, struct object *object, failure *why);
/* Makes a per-CPU variable that copy, and a pointer point to it. */
bool this_cpu_take(const struct walker *walker, struct object *object, failure *why);
