/* kp probe --sdt */
#pragma once

#include "base/filter.h"
#include "probe/resolve/target.h"

/* Prints the markers of @opened that @wanted, which may be NULL, lets through. */
bool probe_markers_print(target *opened, const filter *wanted, bool as_json, GError **error);
