/* The kernel's own symbol list: /proc/kallsyms, or a saved copy. */
#pragma once

#include "elf/symbols.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* What to do when the kernel shows every address as zero. */
enum kallsyms_need {
	KALLSYMS_ADDRESSES, /* Fail with ERROR_PERMISSION, and say what would show them. */
	KALLSYMS_NAMES,	    /* Go on, with line numbers for addresses. */
};

typedef struct kallsyms kallsyms;

kallsyms *kallsyms_read(const char *path, enum kallsyms_need need, GError **error);
void kallsyms_free(kallsyms *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kallsyms, kallsyms_free)

bool kallsyms_has_addresses(const kallsyms *symbols);
/* The names in brackets, in the order met: modules, and also "bpf" and the like. */
const GPtrArray *kallsyms_modules(const kallsyms *symbols);
/*
 * The symbols of @module, or of the kernel for NULL. NULL if there is no such module. Every text
 * symbol is a SYMBOL_FUNCTION, and none has a size. Built on first use and owned by @symbols.
 */
symbol_table *kallsyms_table(kallsyms *symbols, const char *module);

/*
 * The address of the kernel's first symbol called @name. Reads no further than it must, so
 * "_text" and "_stext" are quick. Fails when addresses are hidden.
 */
bool kallsyms_find(const char *path, const char *name, uint64_t *address, GError **error);
/*
 * Where the kernel starts, and the name of that symbol; NULL on failure. It is "_text", or
 * "_stext" on an arm64 kernel without CONFIG_KALLSYMS_ALL, which lists nothing before that.
 */
const char *kallsyms_find_start(const char *path, uint64_t *address, GError **error);
