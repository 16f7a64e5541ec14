/* A value as it was when the function was called, for a probe further on in the same call. */
#pragma once

#include "probe/variables/object.h"

/* @object is placed as the function's first instruction sees it. Makes it what was kept of that. */
bool at_entry_keep(const struct walker *walker, struct object *object, failure *why);
