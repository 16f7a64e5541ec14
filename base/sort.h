/* Sorting for the index's large tables, where calls of a comparison would take most of the time. */
#pragma once

#include <glib.h>

/* Sorts records by the uint64_t that each starts with. Equal ones keep their order. */
void sort_by_leading_key(GArray *records);
