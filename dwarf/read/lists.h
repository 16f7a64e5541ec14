/* Range lists and location lists, of DWARF 4 and 5. */
#pragma once

#include "dwarf/read/die.h"

/*
 * Several statements can start at one address. GCC numbers the moments between them, from 0, as
 * views, and says in which view each location starts and ends. The last is when the instruction
 * runs.
 */
#define VIEW_LAST UINT32_MAX

struct list_entry {
	uint64_t low;
	uint64_t high;
	uint32_t low_view;
	uint32_t high_view;
	struct bytes expression;
};

enum list_format {
	LIST_ENDED,
	LIST_SINGLE,
	LIST_PAIRS,
	LIST_TAGGED,
	LIST_SPLIT_PAIRS
};

struct list_walk {
	const struct unit *unit;
	enum list_format format;
	bool has_expressions;
	bool has_views;
	uint64_t base;
	struct reader entries;
	struct reader views;
	const uint8_t *start; /* Of the entries, where the views end. */
	struct list_entry single;
};

/* The addresses of @die's code. */
struct list_walk die_ranges(const struct die *die);
/* The locations in the attribute @name. A lone expression covers every address. */
struct list_walk die_locations(const struct die *die, unsigned name);
bool list_next(struct list_walk *walk, struct list_entry *entry);

/* The one of those locations that holds at @address in @view. */
bool die_location_at(const struct die *die, unsigned name, uint64_t address, uint32_t view,
		     struct list_entry *entry);
bool die_has_address(const struct die *die, uint64_t address);
/* Where a function or an inlined copy is entered, and in which view. */
bool die_entry(const struct die *die, uint64_t *address, uint32_t *view);
