/*
 * Tells whether BTF's prototype for a name is that of the function which has the symbol.
 *
 * pahole before 1.25 writes a record for the first function in the DWARF whose name some symbol
 * has. In Linux 6.12, fs/namei.c has a may_create that is always inlined, and SELinux one with
 * other parameters that has the symbol. BTF describes the first.
 *
 * Records come one source file after another, and so does the code. Within a file the two orders
 * differ, which ties its functions together. A namesake's record lies among those of an earlier
 * file, and nothing ties it to the functions around the symbol.
 *
 * Later versions of pahole sort the records by name, and leave out a name whose prototypes differ.
 */
#pragma once

#include "elf/symbols.h"

/* The place of the function @name among the records, counted from 1; or 0. */
typedef uint32_t (*btf_rank_finder)(const void *context, const char *name);

/* For records in the order of the DWARF. @index is that of the function in @symbols. */
bool btf_order_confirms(const symbol_table *symbols, size_t index, btf_rank_finder find_rank,
			const void *context);
