/* Which package holds the debug info that is missing. */
#pragma once

#include <glib.h>

/* Each adds the next step to @error. */
void package_hint_kernel(const char *release, GError **error);
/* @root is that of a container, or NULL. */
void package_hint_program(const char *root, const char *path, GError **error);
