/* What a namespace or the top of a unit declares. It is read once, as it may hold thousands. */
#pragma once

#include "dwarf/read/die.h"

struct namespace_contents {
	GHashTable *values;  /* The offset of each variable, enumerator or `using`, by name. */
	GArray *transparent; /* struct die: its inline and unnamed namespaces. */
	GArray *directives;  /* struct die: its `using namespace` entries. */
};

/* Belongs to the unit of @space. */
const struct namespace_contents *namespace_contents(const struct die *space);
/* The namespace that @entry names, if that is a `using namespace`. */
bool directive_target(const struct die *entry, struct die *space);
