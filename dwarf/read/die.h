/* Debugging information entries: their references, and what they inherit through them. */
#pragma once

#include "dwarf/read/die_decode.h"

bool attribute_reference(const struct attribute *attribute, struct die *die);
/* The entry at @offset in the .debug_info that @unit is in. */
bool die_in_section(struct unit *unit, uint64_t offset, struct die *die);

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
