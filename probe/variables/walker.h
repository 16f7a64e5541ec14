/* The state of a walk through an expression: the object reached, and the site that it is seen from.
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
	const char *name;	/* Of the variable or member, if it is that itself. */
	const char *owner;	/* The struct that has the member. */

	/* Each of these may be NULL. */
	const expr *guard;  /* It exists only if this is not 0, as with an index within bounds. */
	const expr *length; /* It is a slice, with so many elements. */
	/* It was reached through a counted string, past whose end no text may be read. */
	const expr *text_start, *text_length;
	bool text_has_nul;
};

struct walker {
	target *target;
	const struct site *site;
};
