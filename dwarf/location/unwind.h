/* Walks up a copy of a user stack by the call frame information that libdw reads. */
#pragma once

#include "elf/arch.h"
#include "elf/file.h"

enum {
	UNWIND_REGISTERS = 33 /* The general ones of any processor, and the instruction pointer. */
};

/* One frame of a thread. Registers go by their DWARF numbers. */
struct unwind_state {
	const struct arch *arch;
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t known; /* A bit for each register. */
	bool is_return; /* The instruction pointer is a return address, just past the call. */
	struct bytes stack;
	uint64_t stack_address;
};

typedef struct unwind_table unwind_table;

/* Both files are borrowed, and @debug may be NULL. */
unwind_table *unwind_table_new(elf_file *code, elf_file *debug);
void unwind_table_free(unwind_table *table);

/*
 * Moves @state to its caller. @address is where it stands in the file of @table; for a return
 * address, one less. If @table is NULL or does not cover that, the frame pointer is followed.
 * False at the outermost frame, and where the copy of the stack ends.
 */
bool unwind_step(unwind_table *table, uint64_t address, struct unwind_state *state);
