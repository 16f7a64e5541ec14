/* The calls that never return. What a compiler lays out after one has nothing to do with it. */
#pragma once

#include "elf/instruction.h"
#include "elf/symbols.h"

typedef struct dead_ends dead_ends;

/* Borrows both. */
dead_ends *dead_ends_new(elf_file *file, const symbol_table *symbols);
void dead_ends_free(dead_ends *ends);

/*
 * Whether a call surely stays away: one to @target, or if that is 0 through the pointer at @slot.
 * A function of the file is judged by its code, and one of another file by its name.
 */
bool dead_ends_include(dead_ends *ends, uint64_t target, uint64_t slot);
