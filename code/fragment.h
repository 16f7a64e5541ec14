/*
 * Symbols that name a part of a function, and no function. Only jumps lead to such a fragment, and
 * the top of the stack is no return address there.
 *
 *   f.cold, f.cold.2   unlikely blocks, by GCC, LLVM or BOLT
 *   f.warm             BOLT's blocks between the hot and the cold ones
 *   f.__part.3, f.eh   a block and the landing pads, with LLVM's -fbasic-block-sections
 *   f.org.0            the code that BOLT has copied, and has left behind as a jump to the copy
 */
#pragma once

#include "elf/symbols.h"

/* If @name is a fragment's, the length of its function's name, with which it starts; else 0. */
size_t fragment_stem(const symbol_table *symbols, const char *name);
/* Whether it is one of the last kind, which runs no part of the function any more. */
bool fragment_is_abandoned(const char *name);
/* The same as fragment_stem(), as a question. @name may be NULL. */
static inline bool symbol_is_fragment(const symbol_table *symbols, const char *name)
{
	return name && fragment_stem(symbols, name);
}

/* Whether @symbol names a function that resumes or destroys a C++ coroutine. */
bool symbol_resumes_coroutine(const symbol_table *symbols, const char *symbol);
/* Whether @symbol names a fragment, or the part of a function that GCC has moved into another. */
bool symbol_is_piece(const symbol_table *symbols, const char *symbol);
