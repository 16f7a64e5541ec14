/*
 * Names for the values of a number: those of its enum, and in the kernel those of flags and states
 * that are declared as plain integers. The values always come from the kernel that is probed.
 */
#pragma once

#include "probe/variables/walker.h"
#include "value/datum.h"

/* Adds to @type the enumerators that @object has, and the format for flags if they are those. */
void value_names_add(const struct walker *walker, const struct object *object,
		     struct value_type *type);
