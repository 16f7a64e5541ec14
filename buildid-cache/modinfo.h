/* What a kernel module says about itself. */
#pragma once

#include "elf/file.h"

/* The value of @key in a module's .modinfo, or NULL. */
char *module_info(elf_file *file, const char *key);
