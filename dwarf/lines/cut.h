/* Chooses points so that each hop on which a line runs passes just one, and no other hop any. */
#pragma once

#include "dwarf/lines/passage.h"

struct cut_rules {
	bool (*can_hold_probe)(guint point, void *data);
	bool (*is_preferred)(guint point, void *data); /* May be NULL. */
	void *data;
};

/* The points (guint), or NULL if there are none such. None of @passages is PASSAGE_MAYBE. */
GArray *cut_find(const struct track *track, const enum passage *passages,
		 const struct cut_rules *rules);
