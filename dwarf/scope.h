/* The local variables that the source has in scope at a site. */
#pragma once

#include "dwarf/site.h"

struct local {
	struct die die;
	const char *name; /* NULL for a parameter without one. */
	unsigned line;
	bool is_parameter;
	bool is_indirect; /* Go has moved it to the heap, and the entry is a pointer to it. */
	bool is_later;	  /* Declared after the site's line. */
	bool is_doubtful; /* Its block may have ended before the site. */
};

/* An array of struct local: outer scopes first, and each in the order of the source. */
GArray *scope_locals(debug_info *info, const struct site *site);
/*
 * The local that @name means, or NULL. Sets *@rival to an outer one of that name if the DWARF does
 * not show which of the two is in scope, and to NULL otherwise.
 */
const struct local *scope_find(const GArray *locals, const char *name, const struct local **rival);
/* Whether the site's frame has a variable called @name in any of its blocks. */
bool scope_has_anywhere(const struct site *site, const char *name, unsigned *line);
/* Whether it has an enum of its own with such a constant, which would hide a global. */
bool scope_has_enumerator(const struct site *site, const char *name);
