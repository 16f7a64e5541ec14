/* Variables outside functions. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

enum global_match {
	GLOBAL_MISSING,
	GLOBAL_FOUND,
	GLOBAL_AMBIGUOUS
};

/*
 * The variable that @name means at @site: that of its own unit, else the one external, else the one
 * static. If that is ambiguous, appends the struct die of each to @rivals, which may be NULL.
 */
enum global_match global_find(debug_info *info, const struct site *site, const char *name,
			      struct variable *variable, GArray *rivals);
/*
 * The variable or constant that @entry declares or imports: an extern, a static member, a `using`,
 * an enumerator or a template's parameter. The site's frame plays no part in where it is.
 */
enum global_match global_of_entry(debug_info *info, const struct site *site,
				  const struct die *entry, struct variable *variable,
				  GArray *rivals);
/* The variable that Rust's thread_local! keeps @name in. False unless there is just one. */
bool global_find_thread_local(debug_info *info, const struct site *site, const char *name,
			      struct variable *variable);
/* The names that the site's unit declares or defines. The array frees them. */
GPtrArray *global_names(const struct site *site);
/* Whether @name is one of those. */
bool global_is_in_unit(debug_info *info, const struct site *site, const char *name);
/* Whether @unit has a variable @name outside any namespace. */
bool global_is_at_top(struct unit *unit, const char *name);
