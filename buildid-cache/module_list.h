/* The lists of a kernel's modules that depmod and kbuild write. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The in-kernel name that a module's file name suggests: "dm-crypt.ko.xz" gives "dm_crypt". */
char *module_name_of_path(const char *path);
/* Where the module @name of @release is installed under @root, or NULL. It may not exist. */
char *module_list_find(const char *root, const char *release, const char *name);
/* The names of all of them. The array frees them. */
GPtrArray *module_list_names(const char *root, const char *release);
/* The path of each that depmod has listed, by name. */
GHashTable *module_list_paths(const char *root, const char *release);
/* The module @name in the kbuild folder that holds @vmlinux, or NULL. */
char *module_list_find_built(const char *vmlinux, const char *name);
/* Sets @error for a module that is not listed: built in, mistyped, or no modules at all. */
void module_list_explain(const char *root, const char *release, const char *name, GError **error);
