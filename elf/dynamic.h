/* What the dynamic loader's tables say about a program's or library's symbols. */
#pragma once

#include "elf/file.h"

/* The address of what @file exports as @name in @version, such as GLIBC_2.2.5. */
bool dynamic_find_version(const elf_file *file, const char *name, const char *version,
			  uint64_t *address);

/* The same in any version. */
bool dynamic_find_export(const elf_file *file, const char *name, uint64_t *address);

/*
 * The address of the GOT slot through which @file reaches a variable: the one that it imports as
 * @name, or with a NULL @name the one that it exports at @address. False if it uses none.
 *
 * An exported variable need not be where its library defines it. A program that uses it has the
 * loader copy it, and from then on only the copy changes.
 */
bool dynamic_find_slot(const elf_file *file, const char *name, uint64_t address, uint64_t *slot);
