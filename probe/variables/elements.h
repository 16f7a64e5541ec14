/* The elements of arrays, of what pointers point to, and of vectors, slices and strings. */
#pragma once

#include "probe/variables/object.h"

/* @path is what has been followed so far, for messages. The numbers are signed. */
bool elements_pick(const struct walker *walker, struct object *object, const expr *index,
		   const char *path, failure *why);
/* From @start up to @end, or to the last element if that is known and comes sooner. */
bool elements_slice(const struct walker *walker, struct object *object, const expr *start,
		    const expr *end, const char *path, failure *why);
