/* Makes an object of a variable or constant that lives in no frame. */
#pragma once

#include "dwarf/scope/globals.h"
#include "probe/resolve/failure.h"
#include "probe/variables/walker.h"

/*
 * What @entry declares, or if that is NULL, the variable that @name means in any file. Sets @why if
 * that is ambiguous, or is found and cannot be reached.
 */
enum global_match global_object(const struct walker *walker, const char *name,
				const struct die *entry, struct object *object, failure *why);
