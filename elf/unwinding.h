/*
 * A uretprobe replaces a function's return address while it runs. This tells where that could
 * change what the program does.
 */
#pragma once

#include "elf/symbols.h"

enum return_hazard {
	RETURN_SAFE,
	RETURN_GO,	   /* The runtime walks and moves stacks. */
	RETURN_EXCEPTIONS, /* A C++ exception or a Rust panic may pass through the function. */
	RETURN_COROUTINES, /* The program may switch stacks inside the function. */
	RETURN_TWICE,	   /* setjmp, vfork and their like save the return address. */
	RETURN_CALLER,	   /* dlopen, backtrace and their like look at who called them. */
	RETURN_NO_CALLER,  /* The entry point or a .cold piece: no return address is on top. */
};

typedef struct unwinding unwinding;

/* @file holds the code. Both are borrowed. */
unwinding *unwinding_new(elf_file *file, const symbol_table *symbols);
void unwinding_free(unwinding *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(unwinding, unwinding_free)

/* For the function that starts at @address. */
enum return_hazard unwinding_hazard(unwinding *program, uint64_t address);
/* Completes "a return probe could break the program: ...". */
const char *return_hazard_reason(enum return_hazard hazard);
