/* Checks the place of a uprobe. The kernel takes any offset of a file. */
#pragma once

#include "elf/symbols.h"

/* Why no uprobe can go on the instruction at @address, to complete "cannot probe X: "; or NULL. */
const char *uprobe_place_refusal(elf_file *file, const symbol_table *symbols, uint64_t address);

/*
 * Why a breakpoint at @offset would corrupt the program, as in "is inside an instruction of main".
 * NULL if it would not, or if @file has no symbol from which to decode. The caller frees it.
 */
char *uprobe_place_fault(elf_file *file, const symbol_table *symbols, uint64_t offset,
			 bool is_return);
