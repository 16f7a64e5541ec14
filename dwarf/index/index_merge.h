/* Joins what was found in each unit into the index's tables. */
#pragma once

#include "dwarf/index/scan.h"

struct merge *merge_new(void);
/* Takes the units one at a time and in order, which makes the result the same on every run. */
void merge_unit(struct merge *merge, uint32_t number, const struct scanned_unit *unit);
/* Fills the tables of names, entries, files and ranges, and frees @merge. */
void merge_finish(struct merge *merge, struct debug_index *index);

/* Both take what they are given. */
void index_keep_bytes(struct debug_index *index, enum index_table table, GBytes *bytes);
void index_keep_array(struct debug_index *index, enum index_table table, GArray *array);
