/*
 * Before it optimizes a kprobe, x86 decodes the whole function. To kallsyms, a module's last
 * function reaches to the end of its pages. Two zero bytes are one instruction, so after an odd
 * number of them the decoder reads past that end. From Linux 6.4 on, nothing is mapped there, and
 * it oopses.
 */
#pragma once

#include "elf/symbols.h"

/* Whether that can happen for a probe at @address that is not on an ftrace site. */
bool module_end_is_unsafe(elf_file *module, const symbol_table *symbols, uint64_t address);
