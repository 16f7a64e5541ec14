/*
 * What a type of a language or of its library stands for: the text of a std::string, the elements
 * of a Vec, the value in an optional. Each is known by its name and found by its members' names,
 * so a layout that has changed is not recognized, and stays a plain struct.
 */
#pragma once

#include "probe/variables/contents_kinds.h"
#include "probe/variables/object.h"

/* False for a plain type. If a part cannot be read, @why gets the reason. */
bool contents_find(const struct walker *walker, const struct object *object, struct contents *found,
		   failure *why);

/* Whether it stands for one other object... */
static inline bool contents_lead_on(const struct contents *held)
{
	return held->kind >= CONTENTS_POINTER;
}

/* ...which this puts into @object. */
bool contents_enter(const struct walker *walker, const struct contents *held, struct object *object,
		    failure *why);
/*
 * Passes through the references and wrappers around @object, and finds the contents of what is
 * left. @why may get a reason even if it succeeds, as with contents_find().
 */
bool contents_unwrap(const struct walker *walker, struct object *object, struct contents *held,
		     failure *why);

/* If @held is counted bytes, no text that is reached through @object will be read past them. */
void contents_bound_text(const struct contents *held, struct object *object);
/* The same for the contents of @object itself. */
void contents_note_text(const struct walker *walker, struct object *object);
