/* Debugging information entries: walking their tree and reading their attributes. */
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
bool attribute_reference(const struct attribute *attribute, struct die *die);
/* The entry at @offset in the .debug_info that @unit is in. */
bool die_in_section(struct unit *unit, uint64_t offset, struct die *die);

bool die_own_attribute(const struct die *die, unsigned name, struct attribute *attribute);
/* The abstract origin or the declaration that @die completes. */
bool die_origin(const struct die *die, struct die *origin);
/* Follows abstract origins to the end: the one entry that all copies of @die share. */
struct die die_abstract(const struct die *die);

/* These look in origins too. */
bool die_attribute(const struct die *die, unsigned name, struct attribute *attribute);
uint64_t die_number(const struct die *die, unsigned name, uint64_t otherwise);
bool die_reference(const struct die *die, unsigned name, struct die *target);
const char *die_name(const struct die *die);
const char *die_linkage_name(const struct die *die);
/* The name with the namespaces and classes around it, joined by "::". */
char *die_qualified_name(const struct die *die);

static inline bool die_is_block(const struct die *die)
{
	unsigned tag = die_tag(die);
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static inline bool die_is_class(const struct die *die)
{
	unsigned tag = die_tag(die);
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* An enum whose names belong to the scope that it is declared in. */
bool die_is_plain_enum(const struct die *die);
