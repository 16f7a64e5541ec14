/*
 * Before it optimizes a kprobe, x86 decodes the whole function. To kallsyms, a module's last
 * function reaches to the end of its pages. Two zero bytes are one instruction, so after an odd
 * number of them the decoder reads past that end. Since commit ac3b43283923 ("module: replace
 * module_layout with module_memory", Linux 6.4 and RHEL 9.5), code has pages of its own. Nothing is
 * mapped after them, and the kernel oopses.
 */
#pragma once

#include "elf/symbols.h"

/* Whether that can happen for a probe at @address that is not on an ftrace site. */
bool module_end_is_unsafe(elf_file *module, const symbol_table *symbols, uint64_t address);
/* Whether the module's DWARF shows the older layout, in which it cannot. */
bool module_code_is_followed_by_data(elf_file *module);
