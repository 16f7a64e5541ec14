/* Where a C++ base class lies in a class, which is how far a cast moves a pointer. */
#pragma once

#include "value/type.h"

enum base_relation {
	BASE_NONE,
	BASE_FIXED,
	BASE_UNSURE, /* It is virtual, or is inherited more than once. */
};

/* Sets *@offset, in bytes, for BASE_FIXED. */
enum base_relation base_class_find(struct type derived, struct type base, uint64_t *offset);
