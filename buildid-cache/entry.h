/* perf's entries in the build-id cache: ROOT/PATH/BUILDID/, linked from ROOT/.build-id/. */
#pragma once

#include "buildid-cache/image.h"

/* The path under which perf files a running kernel. */
#define ENTRY_KERNEL "[kernel.kallsyms]"
#define ENTRY_VDSO "[vdso]"
#define ENTRY_LINKS ".build-id"

/*
 * Keeps the program or module at @path, so that a report finds it after it has changed, and records
 * its SDT markers. Cheap if it is there already. With @build_id, fails if the file is another
 * build. @path may start with /proc/PID/root, which is left out of the entry's name.
 */
bool entry_add_file(const char *path, const char *build_id, GError **error);
/* The same for an image, with its separate debug file. @refresh replaces what is there. */
bool entry_add_image(const image *found, bool refresh, GError **error);
/* Keeps the running kernel's /proc/kallsyms, as `kallsyms`. */
bool entry_add_kallsyms(GError **error);
/* Keeps this process's vDSO, as `vdso`. Returns its build ID. */
char *entry_add_vdso(GError **error);

/* The path of a build's `elf`, `debug`, `kallsyms`, `vdso` or `probes`; NULL if none is trusted. */
char *entry_find_file(const char *build_id, const char *name);
/* Whether the cache holds the code of a build, or the kallsyms of a kernel. */
bool entry_has_build(const char *build_id);
/* The path that a build was added from, or NULL. */
char *entry_origin(const char *build_id);

char *entry_link_path(const char *build_id);
char *entry_folder_path(const char *origin, const char *build_id);
/* The build IDs that have a link, sorted. */
GPtrArray *entry_list_linked(void);
/* Makes the folder and returns it. The link goes to a build's first folder. Hold the store's lock.
 */
char *entry_create(const char *origin, const char *build_id, GError **error);
/* Links a folder, unless the build has a link that works. */
bool entry_link(const char *origin, const char *build_id, GError **error);
/* Removes an empty folder, the parents that this leaves empty, and a link that then dangles. */
void entry_drop_if_empty(const char *origin, const char *build_id);
