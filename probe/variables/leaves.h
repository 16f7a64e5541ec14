/* The values that stand for a struct or an array in a probe. */
#pragma once

#include "value/type.h"

enum {
	OBJECT_LEAVES_MOST = 16
};

struct leaf {
	char *path; /* ".inner.x", "[2].y" */
	struct type type;
	uint64_t bit_offset;
	unsigned bit_size;
};

/* What a struct is recorded as: its scalars, strings and arrays of numbers. The first @wanted. */
GArray *type_leaves(struct type type, unsigned wanted);
bool type_is_text(struct type type);
/* Whether a value of @type is recorded as its leaves. */
bool type_is_compound(struct type type);
