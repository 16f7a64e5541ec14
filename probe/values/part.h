/* What is asked of a whole value, and each field that it comes to. */
#pragma once

#include "probe/values/limits.h"
#include "probe/values/maker.h"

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
