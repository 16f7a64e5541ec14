/* Which package holds the debug info that is missing. */
#pragma once

#include "buildid-cache/image.h"

/* Each adds the next step to @error. */
void package_hint_kernel(const char *release, GError **error);
void package_hint_program(const image *found, GError **error);
