/* A .dwp package: the .dwo files of a program in one, with a table of where each unit's parts are.
 */
#pragma once

#include "dwarf/read/sections.h"

struct split_package;

/* Looks beside the program and its debug file. Never NULL: without a file, it holds no unit. */
struct split_package *split_package_open(const struct debug_sections *skeletons);
void split_package_free(struct split_package *package);

/* Fills @sections as the .dwo file of the unit with @signature would. They borrow from @package. */
bool split_package_find(const struct split_package *package, uint64_t signature,
			struct debug_sections *sections);
/* Adds to @error why the package did not have a unit. */
void split_package_explain(const struct split_package *package, GError **error);
