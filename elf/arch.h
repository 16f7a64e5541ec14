/* What kp knows about a processor: registers, the C calling convention and relocations. */
#pragma once

#include <gelf.h>

#include "elf/arch_table.h"

/* The processor that a file with @header is for, or NULL if it is none of these. */
const struct arch *arch_of_header(const GElf_Ehdr *header);
/* By its `name`, which may be NULL. NULL if it is none of these. */
const struct arch *arch_of_name(const char *name);
/* The processor that kp runs on, or NULL if it is none of these. */
const struct arch *arch_of_host(void);
/* NULL for a register that probes cannot read. */
const char *arch_register_name(const struct arch *arch, unsigned number);
/* The number for one of tracefs's names. Those that DWARF does not use come after all of its own.
 */
bool arch_find_register(const struct arch *arch, const char *name, unsigned *number);
