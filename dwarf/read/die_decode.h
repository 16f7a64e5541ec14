/*
 * An entry as it is written in its unit: its place in the tree and its own attributes. Nothing here
 * follows a reference, so no other unit is opened; dwarf/read/die.h does that.
 */
#pragma once

#include "dwarf/read/unit.h"

/* How deep entries may nest, and how many times one may inherit from another. */
enum {
	DIE_DEPTH_MOST = 512,
	DIE_ORIGINS_MOST = 16
};

/* A small value, valid while its unit is open. */
struct die {
	struct unit *unit;
	const struct abbrev *abbrev;
	uint32_t offset;
	uint32_t attributes;
};

struct attribute {
	struct unit *unit;
	unsigned name;
	struct form_value value;
};

struct attribute_walk {
	struct unit *unit;
	struct reader specs;
	struct reader values;
};

/* Each of these is false if there is no such entry, or it is damaged. @unit may be NULL. */
bool die_at(struct unit *unit, uint64_t offset, struct die *die);
bool unit_root(struct unit *unit, struct die *root);
bool die_child(const struct die *parent, struct die *child);
/* Moves @die to its next sibling. */
bool die_next(struct die *die);
/* The entries from @ancestor down to the one at @offset, both included. NULL if it is not there. */
GArray *die_path(const struct die *ancestor, uint32_t offset);

static inline unsigned die_tag(const struct die *die)
{
	return die->abbrev->tag;
}

static inline bool die_equal(const struct die *a, const struct die *b)
{
	return a->unit == b->unit && a->offset == b->offset;
}

struct attribute_walk die_attributes(const struct die *die);
bool attribute_next(struct attribute_walk *walk, struct attribute *attribute);
const char *attribute_string(const struct attribute *attribute);
uint64_t attribute_address(const struct attribute *attribute);

bool die_own_attribute(const struct die *die, unsigned name, struct attribute *attribute);
