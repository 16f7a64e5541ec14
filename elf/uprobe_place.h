/* Checks the file offset of a uprobe that kp has not resolved itself. The kernel takes any. */
#pragma once

#include "elf/symbols.h"

/*
 * Why a breakpoint at @offset would corrupt the program, as in "is inside an instruction of main".
 * NULL if it would not, or if @file has no symbol from which to decode. The caller frees it.
 */
char *uprobe_place_fault(elf_file *file, const symbol_table *symbols, uint64_t offset,
			 bool is_return);
