/* The implementations behind a GNU indirect function, read from its resolver's code. */
#pragma once

#include "elf/symbols.h"

/*
 * The addresses (uint64_t, ascending) that the resolver at @resolver can return. @file holds the
 * code, and is never run. Fails with ERROR_UNSUPPORTED and the reason if it finds none, as when
 * the resolver picks a function of the vDSO.
 */
GArray *ifunc_implementations(elf_file *file, const symbol_table *symbols,
			      const struct symbol *resolver, GError **error);
