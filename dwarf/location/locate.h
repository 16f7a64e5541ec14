/* Where a variable is at a site. */
#pragma once

#include "dwarf/location/location.h"
#include "dwarf/sites/site.h"

struct address_range {
	uint64_t low;
	uint64_t high;
};

/* @variable is a local of the site's frame, or a global. */
void variable_locate(debug_info *info, const struct site *site, const struct die *variable,
		     struct location *location);
/*
 * Sends @location through the GOT if the file's own code reaches the variable that way. @imported
 * is the symbol of one that another file defines, and otherwise NULL.
 */
void variable_locate_linked(debug_info *info, const char *imported, struct location *location);
/* Where the object is that the PIECE_POINTER @pointer would point to. */
void pointee_locate(debug_info *info, const struct site *site, const struct piece *pointer,
		    struct location *location);
/* How many elements an array has whose length is set at run time; NULL if that is not kept. */
const expr *array_locate_length(debug_info *info, const struct site *site, struct type array);
/* The stretches of the site's function that @variable has one location in, each as a whole. */
GArray *variable_ranges(const struct site *site, const struct die *variable);
