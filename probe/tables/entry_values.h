/* What a function's entry has to work out and keep for the later sites of a table. */
#pragma once

#include "probe/tables/table.h"

/*
 * Moves each EXPR_AT_ENTRY in the reads of @site into a read of @entry, which is the
 * HIT_SAVE_REGISTERS of its function, and leaves an EXPR_ENTRY_VALUE in its place.
 */
bool entry_values_move(const struct hit_site *site, const struct hit_site *entry, GError **error);
