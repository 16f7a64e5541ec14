/* Which way a conditional branch will go, told from the registers that a probe on it sees. */
#pragma once

#include "code/bit_test.h"
#include "elf/instruction.h"

/* All zeros is the condition that always holds. */
struct condition {
	const char *reg; /* As tracefs names it, without the '%'. It is never freed. */
	uint32_t test;	 /* See code/bit_test.h. */
	/* Without a `reg`, it only makes a definition differ from another at the same place. */
	unsigned repeat;
};

/*
 * The condition under which the branch that starts @bytes is taken, or with @is_taken false is not.
 * False for any other instruction, and for x86's `loop`, which counts down first.
 */
bool condition_of_branch(unsigned machine, struct bytes bytes, bool is_taken,
			 struct condition *condition);
