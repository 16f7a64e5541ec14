/*
 * The units of one file, each opened when it is first needed. A set is for one thread.
 *
 * kp reads entries with the decoder that its index scanner needs anyway. libdw reaches a unit only
 * by walking every header before it, and that alone takes longer than a whole query may.
 */
#pragma once

#include "dwarf/read/unit.h"

/* The offset of each unit, as uint64_t. Sets *@damaged if some bytes belong to none. */
GArray *unit_offsets_read(const struct debug_sections *sections, bool *damaged);

/* Borrows @sections and @offsets, and takes @shared. */
struct unit_set *unit_set_new(const struct debug_sections *sections, const uint64_t *offsets,
			      uint32_t count, struct unit_set *shared);
void unit_set_free(struct unit_set *set);

/* NULL if it cannot be read; the set keeps the first such reason. */
struct unit *unit_set_get(struct unit_set *set, uint32_t number);
/* The unit that holds @offset of .debug_info. */
struct unit *unit_set_at(struct unit_set *set, uint64_t offset);
struct unit *unit_set_signed(struct unit_set *set, uint64_t signature);
/* Frees a unit that nothing refers to any more. */
void unit_set_close(struct unit_set *set, uint32_t number);
