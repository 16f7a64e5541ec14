/* Searches a program's bytes for what may lead to an address. Nothing is decoded, so it is quick.
 */
#pragma once

#include "elf/file.h"
#include "elf/instruction.h"

struct address_span {
	uint64_t start, size;
};

/*
 * Appends to @found each address (uint64_t) in @code whose bytes read as a direct call, jump or
 * branch into @targets. Some may lie inside other instructions.
 */
void references_find_jumps(const struct code *code, struct address_span targets, GArray *found);
/* The same for all the code of @file, and one target. */
GArray *references_list_jumps(elf_file *file, uint64_t target);
/* Whether a pointer to @target may exist: in the code or data of @file, or as it is exported. */
bool references_may_point_to(elf_file *file, uint64_t target);
/* Where the jump that starts @code leads, if it is direct and has no condition; else 0. */
uint64_t references_read_jump(const struct code *code);
