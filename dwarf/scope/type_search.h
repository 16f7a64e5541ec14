/* Completes a type that its own unit only declares. */
#pragma once

#include "dwarf/read/die.h"

/*
 * The definition of the struct that @declaration only names, from any unit. False if there is none,
 * or if they differ.  It goes by the table of dwarf/scope/type_names.h.
 */
bool die_find_definition(const struct die *declaration, struct die *definition);
