/* Where the kernel has put the code of a module. */
#pragma once

#include "elf/file.h"

/* Whether @file's .text comes after a section whose size only the loader knows. */
bool module_layout_hides_text(const elf_file *file);
/*
 * The address in @file of what lies @offset into its map. The map starts with the module if @lead
 * is 0, and else with .text, that far into the module.
 */
bool module_layout_address(const elf_file *file, uint64_t lead, uint64_t offset, uint64_t *address);
