/* Finds a type or an enumerator by its name, in DWARF or in BTF. */
#pragma once

#include "probe/variables/object.h"

/*
 * @spelled is as in a cast: "struct sock", "sock", "gfp_t", "unsigned long" or "web::Request". What
 * the code at @site sees comes first. @site may be NULL.
 */
bool types_find(target *opened, const struct site *site, const char *spelled, struct type *found,
		failure *why);
/* Each different type of that name in the whole target. Sets @why if there is none. */
GArray *types_find_each(target *opened, const char *spelled, failure *why);
/* As types_find() where that takes no time: in the code around @site, and in BTF. */
bool types_find_nearby(target *opened, const struct site *site, const char *spelled,
		       struct type *found);
/* Sets @why only if the name has several values. */
bool types_find_enumerator(target *opened, const struct site *site, const char *name,
			   struct object *found, failure *why);
