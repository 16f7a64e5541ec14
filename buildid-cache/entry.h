/* perf's entries in the build-id cache: ROOT/PATH/BUILDID/, linked from ROOT/.build-id/. */
#pragma once

#include "buildid-cache/image.h"

/* The path under which perf files a running kernel. */
#define ENTRY_KERNEL "[kernel.kallsyms]"
#define ENTRY_VDSO "[vdso]"

/*
 * Keeps the program or module at @path, so that a report finds it after it has changed, and records
 * its SDT markers. Cheap if it is there already. With @build_id, fails if the file is another
 * build. @path may start with /proc/PID/root, which is left out of the entry's name.
 */
bool entry_add_file(const char *path, const char *build_id, GError **error);
/* Keeps the running kernel's /proc/kallsyms, as `kallsyms`. */
bool entry_add_kallsyms(GError **error);
/* Keeps this process's vDSO, as `vdso`. Returns its build ID. */
char *entry_add_vdso(GError **error);

/* The path of a build's `elf`, `debug`, `kallsyms`, `vdso` or `probes`; NULL if none is trusted. */
char *entry_find_file(const char *build_id, const char *name);
/* The path that a build was added from, or NULL. */
char *entry_origin(const char *build_id);
