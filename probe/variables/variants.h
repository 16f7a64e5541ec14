/* Which of its forms a Rust enum with data has. */
#pragma once

#include "probe/variables/object.h"

typedef struct variants {
	GArray *forms;	    /* struct type_variant, each with a `tag` of its own. */
	const expr *stored; /* The word that tells; in a niche, it may be a part of the data. */
	const expr *tag;    /* That of the form which the object has. */
} variants;

/* False for any other type. If the tag cannot be read it is expr_nothing(), and @why says why. */
bool variants_find(const struct walker *walker, const struct object *object, variants *found,
		   failure *why);
void variants_clear(variants *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(variants, variants_clear)

/* Computes `tag` again, from @stored. */
void variants_set_stored(variants *found, const expr *stored);
/* For `cmd.Set.key`. A form such as Some(x) is its one value. False if there is no such form. */
bool variants_enter_named(const struct walker *walker, struct object *object, const char *name,
			  failure *why);
