/* What to say when a target's debug info is missing or damaged. */
#pragma once

#include "probe/resolve/target.h"

/* Fails without DWARF, saying that @what needs it and how to get it. */
bool resolve_need_debug(target *opened, const char *what, GError **error);
/* Adds the reason to @error if some of the DWARF could not be read. */
void resolve_hint_damage(const target *opened, GError **error);
