/* The local variables that the source has in scope at a site. */
#pragma once

#include "dwarf/sites/site.h"

struct local {
	struct die die;
	const char *name; /* NULL for a parameter without one. */
	unsigned line;
	bool is_parameter;
	bool is_alias; /* No variable of the function: an extern, a `using` or a named constant. */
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

/* The name that @entry gives to a variable or a constant in its scope, or NULL. */
const char *entry_value_name(const struct die *entry);
/* Whether the debug info hides where in its function the scope of @entry starts or ends. */
bool entry_has_unsure_scope(const struct die *entry);
bool variable_is_static(const struct die *variable);
