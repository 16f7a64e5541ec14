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
	enum absence (*frame)(void *data, enum frame_part part, const expr **value);
	void *data;
	bool is_entry_value; /* It is the operand of a DW_OP_entry_value. */
};

/* Reads all of @expression. What is not in general registers and memory is absent, with a reason.
 */
void expression_evaluate(const struct expression_context *context, struct bytes expression,
			 struct location *location);
