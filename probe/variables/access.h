/* The ways from an object to a part of it. Each @path is what has been followed so far, for
 * messages. */
#pragma once

#include "probe/variables/object.h"

bool access_member(const struct walker *walker, struct object *object, const char *name,
		   bool is_arrow, const char *path, failure *why);
/* The unary `*`. */
bool access_pointee(const struct walker *walker, struct object *object, const char *path,
		    failure *why);
/* What `->` leads to, or else the object that a reference stands for. False if that is no struct.
 */
bool access_record(const struct walker *walker, struct object *object, bool is_arrow);
