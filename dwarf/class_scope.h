/* The names that a C++ class hides from its methods, other than its data members. */
#pragma once

#include "dwarf/die.h"

enum class_answer {
	CLASS_LACKS,
	CLASS_HAS_STATIC,
	CLASS_IN_DOUBT, /* The DWARF only declares it, or one of its bases. */
};

/* Looks in the class that the variable @self points to, and its bases. Sets *@qualified if found.
 */
enum class_answer class_find_static(const struct die *self, const char *name, char **qualified);
