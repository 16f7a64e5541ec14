/* Turns an object into the fields that show it as its type says: one, or the parts of a value/shape.h. */
#pragma once

#include "probe/values/limits.h"
#include "probe/values/single.h"

struct whole_request {
	const char *name, *expression;
	struct field_request how;
	struct value_limits limits;
	unsigned room; /* About how many parts it may have. Its limits are lowered until it fits. */
};

struct part {
	struct plan_field made;
	failure why; /* Has a code if the value is expr_nothing(). */
	const char *caveat;
};

/* An array of one or more struct part, which owns them. *@used gets the limits that it came to. */
GArray *whole_find_parts(const struct walker *walker, const struct object *object, const struct whole_request *request, struct value_limits *used);
