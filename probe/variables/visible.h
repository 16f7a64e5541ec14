/* The variables that can be named at a site, from DWARF or else from BTF. */
#pragma once

#include "dwarf/scope/scope.h"
#include "probe/variables/object.h"

typedef struct visible {
	struct walker walker;
	GArray *locals; /* struct local */
	prototype function;
	bool may_have_namesake; /* So BTF's prototype was not taken. */
	bool has_prototype;
} visible;

void visible_init(visible *scope, target *opened, const struct site *site);
void visible_clear(visible *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(visible, visible_clear)

/* The names of the parameters, or of all locals; each once, in the order of the source. */
GPtrArray *visible_names(const visible *scope, bool only_parameters);
/* Whether anything at all is known about the site's variables. */
bool visible_check_known(const visible *scope, failure *why);
/* Says that the function has no variables, and how to read registers. Returns false. */
bool visible_refuse_assembly(const visible *scope, failure *why);
/* A local, a member of `this`, or a global, in the order that the language looks. */
bool visible_find(const visible *scope, const char *name, struct object *object, failure *why);
/* The local that @name means, or NULL. */
const struct local *visible_local(const visible *scope, const char *name);
/* What the function returns. False if its type is not known. */
bool visible_result(const visible *scope, struct object *object);
