/*
 * What a plain name means in the scopes around a function: enclosing functions, classes
 * with their bases, and namespaces with what they import.
 */
#pragma once

#include "dwarf/sites/site.h"

enum outer_answer {
	OUTER_NOTHING, /* A variable at the top of a file, if there is one. */
	OUTER_FOUND,
	OUTER_AMBIGUOUS,
	OUTER_AUTOMATIC, /* It lives in the frame of an enclosing function. */
	OUTER_MEMBER,	 /* A data member, and there is no object. */
};

/* Sets *@found to an entry for global_of_entry(). */
enum outer_answer outer_scope_find(debug_info *info, const struct site *site, const char *name,
				   struct die *found);
