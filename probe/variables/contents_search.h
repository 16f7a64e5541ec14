/* The steps by which each language's types are recognized, for probe/variables/contents.h. */
#pragma once

#include "probe/variables/contents_kinds.h"
#include "probe/variables/object.h"

struct contents_search {
	const struct walker *walker;
	const struct object *object;
	const char *name; /* Of its type, past any typedefs. */
	struct contents *found;
	failure *why;
};

/* @ways are as for object_enter(). NULL if @object has no such member, or it is no number. */
const expr *contents_number(const struct contents_search *search, const struct object *object,
			    const char *ways);
/* A text or list whose elements the member at @ways points to. False if it is no pointer. */
bool contents_set_data(const struct contents_search *search, enum contents_kind kind,
		       const char *ways);
/* The same, and the member at @length_ways counts them. */
bool contents_set_counted(const struct contents_search *search, enum contents_kind kind,
			  const char *ways, const char *length_ways);
bool contents_set_inner(const struct contents_search *search, enum contents_kind kind,
			const char *ways);
/* Goes down to the first pointer that lies in @object. */
bool contents_find_pointer(struct object *object);
