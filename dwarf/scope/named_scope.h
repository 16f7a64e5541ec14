/* The scopes around a function of Go or Rust, which only its name shows. */
#pragma once

#include "dwarf/sites/site.h"

/* Whether the site is in a Go closure, and a function around that has a variable @name. */
bool go_enclosing_has(debug_info *info, const struct site *site, const char *name);
/*
 * Whether Rust code at @site sees the items of @scope, such as "shop::cart::", without a `use`.
 * That goes for its module and the functions around it.
 */
bool rust_sees_scope(debug_info *info, const struct site *site, const char *scope);
