/* The types that DWARF describes. */
#pragma once

#include "dwarf/read/die.h"
#include "value/type.h"

/* The type of a variable or member, or the result of a function. */
struct type die_type(const struct die *die);
bool variable_is_const(const struct die *variable);
/* The value that @die always has, if the debug info gives it. */
bool die_constant(const struct die *die, struct attribute *value);
/* The type that @die itself describes. */
struct type type_of_entry(const struct die *die);
/* The entry behind @type. Its unit is NULL if that is not from DWARF. */
struct die type_die(struct type type);
