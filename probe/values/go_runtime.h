/* What Go's runtime keeps about types, which is how an interface says what it holds. */
#pragma once

#include "probe/variables/object.h"

struct go_runtime {
	const struct walker *walker;
	uint64_t types_start, types_size; /* The types that the compiler has made lie there. */
};

/* False for a program without the symbols that show that. */
bool go_runtime_find(const struct walker *walker, struct go_runtime *runtime);
/* The type called @name, and the address by which interfaces give it. False if none can hold it. */
bool go_runtime_find_type(const struct go_runtime *runtime, const char *name, struct type *type,
			  const expr **address);
/* The text of the name of the type whose @descriptor this is. False if its layout is unknown. */
bool go_runtime_name_type(const struct go_runtime *runtime, const struct object *descriptor,
			  const expr **text, const expr **length);
