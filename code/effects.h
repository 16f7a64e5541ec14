/* What an instruction does besides leading somewhere, as far as the choice of a probe's place
 * needs. */
#pragma once

#include "elf/instruction.h"

enum instruction_trait {
	TRAIT_STORE = 1 << 0,  /* To anything but the stack. */
	TRAIT_SELECT = 1 << 1, /* It turns a condition into a value, in place of a branch. */
	TRAIT_PACKED = 1 << 2, /* It works on several values at once. */
};

/* A set of enum instruction_trait. */
unsigned instruction_traits(unsigned machine, const struct instruction *instruction);

/* What some instructions may overwrite. */
struct changes {
	uint64_t registers; /* A bit for each, by its DWARF number. */
	bool memory;
};

/* Adds what the instruction that starts @code may overwrite. A call stands for all of its callee.
 */
void changes_add(struct changes *changes, const struct code *code);

/* Whether @bytes start with the x86-64 NOP of five bytes. */
bool instruction_is_long_nop(unsigned machine, struct bytes bytes);
/* Whether @function may keep data below the stack pointer, as one that calls nothing is free to. */
bool code_uses_red_zone(const struct code *function);
