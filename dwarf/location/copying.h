/* Whether a C++ class may be copied bit by bit. If not, it is never passed in registers. */
#pragma once

#include "value/type.h"

enum copying {
	COPYING_PLAIN,
	COPYING_UNKNOWN,
	COPYING_BY_CODE,
};

/* For the class itself, without its members and bases. */
enum copying copying_of_class(struct type type);
