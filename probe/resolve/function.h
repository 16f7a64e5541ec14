/* From a function's name to its entries. */
#pragma once

#include "dwarf/sites/instances.h"
#include "probe/resolve/target.h"

/* The entries of the functions that @query names, with or without DWARF. */
GArray *resolve_function(target *opened, const struct function_query *query, GError **error);
/* All that DWARF has of them, for their lines. */
GArray *resolve_instances(target *opened, const struct function_query *query, GError **error);
