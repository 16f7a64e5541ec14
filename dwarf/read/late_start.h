/*
 * With -fpatchable-function-entry, as in every kernel with ftrace, GCC for arm64 may describe a
 * function only from after its NOPs. Calls arrive at the symbol, so kp reads it from there.
 */
#pragma once

#include "dwarf/read/unit.h"

/* The start of the function in which only padding comes before @address; else @address. */
uint64_t late_start_undo(const struct unit_set *set, uint64_t address);
/* The end of the padding at @address. It may lie in the next function. */
uint64_t late_start_skip(elf_file *code, uint64_t address);
