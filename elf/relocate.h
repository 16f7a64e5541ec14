/* Applies a relocatable file's relocations, for elf/file.c. */
#pragma once

#include "elf/file.h"

/*
 * Patches @data, a copy of @target, by the section at index @relocations. References to undefined
 * symbols are left as they are.
 */
bool relocate_section(const elf_file *file, unsigned relocations, const struct elf_section *target,
		      uint8_t *data, size_t size, GError **error);
