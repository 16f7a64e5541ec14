/*
 * The symbols that a stripped Go program would have had, from its table of functions.
 *
 * The table does not say which convention a function follows. One in assembly is taken to use the
 * stack, as all do outside Go's own library, and gets a label with GO_STACK_SUFFIX beside its name.
 */
#pragma once

#include "elf/symbols.h"

/* Adds nothing for any other file. */
void go_symbols_add(symbol_builder *builder, elf_file *file);
