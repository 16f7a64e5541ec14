/* The state of a walk along an access path: the object reached, and the site that it is seen from.
 */
#pragma once

#include "dwarf/sites/site.h"
#include "probe/resolve/target.h"

struct object {
	struct type type;
	struct location location; /* Of the whole that it lies in. */
	uint64_t bit_offset;
	unsigned bit_size; /* 0 unless it is a bitfield. */
	bool is_local;
	struct die declaration; /* Of the variable or member, if it is that or its element. */
};

struct walker {
	target *target;
	const struct site *site;
};
