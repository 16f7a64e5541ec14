/* The facts about one processor. Each elf/arch_NAME.c fills in a table. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdbool.h>

struct relocation_kind {
	unsigned size; /* In bytes; 0 for a type that no data of interest uses. */
	bool pc_relative;
};

/* Registers go by their DWARF numbers. */
struct arch {
	const char *name; /* As uname prints it. */
	unsigned machine; /* EM_* */
	unsigned address_size;
	const char *const *registers; /* tracefs names, without the '%'. */
	unsigned register_count;
	unsigned stack_pointer;
	unsigned instruction_pointer;
	const char *other_registers; /* What the rest are, for messages: "an SSE register". */

	const unsigned *argument_registers; /* For integers and pointers, in order. */
	unsigned argument_register_count;
	unsigned float_register_count;
	unsigned stack_arguments_offset; /* From the stack pointer at a function's entry. */
	unsigned result_registers[2];

	struct relocation_kind (*relocation)(unsigned type);
	unsigned slot_relocation; /* The one that fills a GOT slot with a variable's address. */
};

extern const struct arch arch_x86_64;
extern const struct arch arch_i386;
extern const struct arch arch_arm64;
