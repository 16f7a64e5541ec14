/* Finds the table of functions in a Go program that has no symbols, as its runtime does. */
#pragma once

#include "elf/go_table.h"

/* False if @file is no program of Go 1.18 or later. */
bool go_module_open_table(struct go_table *table, elf_file *file);
