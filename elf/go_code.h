/* What the code of a Go function does before its body, and which convention it follows. */
#pragma once

#include "elf/go_table.h"

/* The linker adds this to the name of a stack-convention function that has a twin. */
#define GO_STACK_SUFFIX ".abi0"

struct go_stack_check {
	/*
	 * The address that follows it, or the entry if the function has none. Each call gets there
	 * once, with the stack pointer and its arguments as they were at the entry.
	 */
	uint64_t end;
	/*
	 * Except for those in other registers than these, a bit for each DWARF number. Newer
	 * compilers do not save an argument that the function never reads.
	 */
	uint32_t kept;
};

struct go_stack_check go_code_stack_check(elf_file *file, uint64_t entry);

struct go_store {
	uint64_t address; /* Of the instruction. */
	uint64_t offset;  /* Of what it writes, from the stack pointer. */
};

/* A struct go_store for each register put on the stack from @start up to a branch, call or @end. */
GArray *go_code_first_stores(elf_file *file, uint64_t start, uint64_t end);

/*
 * Whether the function at @entry takes its arguments and gives its results on the stack alone.
 * All do before Go 1.17 (1.18 on arm64) and in 32-bit programs, and since then most in assembly.
 */
bool go_code_uses_stack_convention(const symbol_table *symbols, uint64_t entry);
