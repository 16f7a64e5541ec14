/* Turns an object into the fields that show it as its type says: one, or the parts of a
 * value/shape.h. */
#pragma once

#include "probe/values/part.h"

/* An array of one or more struct part, which owns them. *@used gets the limits that it came to. */
GArray *whole_find_parts(const struct walker *walker, const struct object *object,
			 const struct whole_request *request, struct value_limits *used);
