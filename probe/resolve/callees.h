/* The functions that a function can call, as far as its code shows. */
#pragma once

#include "probe/resolve/target.h"

/*
 * The entry (uint64_t) of each function of the same file that one of @roots (uint64_t) reaches by
 * at most @depth direct calls or tail calls, without the roots.
 */
GArray *callees_find(target *opened, const GArray *roots, unsigned depth, GError **error);
/* A struct site for each of @entries (uint64_t). */
GArray *callees_resolve(const target *opened, const GArray *entries);
