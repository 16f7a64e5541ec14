/*
 * Finds types by name. Few queries need that, so the table of names is no part of the index. It is
 * built on first use, and is kept beside the index.
 */
#pragma once

#include "dwarf/index/debug_info.h"
#include "value/type.h"

/*
 * Appends to @types a struct type for each definition that is called @name, which may have scopes.
 * With @as_enumerator, it appends each enum that has such a name. Plain copies are left out.
 */
void type_names_find(debug_info *info, const char *name, bool as_enumerator, GArray *types);
/* The same among what lies in @scope: a function, or the root of a unit. It needs no table. */
void type_names_find_within(const struct die *scope, const char *name, bool as_enumerator,
			    GArray *types);
