/* Evaluates DWARF location expressions symbolically. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/read/die.h"
#include "elf/arch.h"

enum frame_part {
	FRAME_BASE,
	FRAME_ADDRESS
};

struct expression_context {
	const struct arch *arch;
	struct unit *unit;
	/* Whether the argument registers still hold what the caller put there. */
	bool at_entry;
	/* Asked only if the expression needs it. NULL outside a function. */
	enum absence (*frame)(void *data, enum frame_part part, struct value *value);
	void *data;
};

/* Reads all of @expression. Whatever a probe could not follow exactly is absent, with a reason. */
void expression_evaluate(const struct expression_context *context, struct bytes expression,
			 struct location *location);
