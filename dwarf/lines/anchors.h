/*
 * What each instruction shows of where in the source a program is. The line table names a statement
 * for nearly all of them, but an optimizer moves most of them about. Calls and branches keep their
 * order, so they are anchors.
 */
#pragma once

#include "dwarf/lines/routes.h"

enum node_effect {
	EFFECT_NONE,
	EFFECT_STORE, /* To anything but the stack. */
	EFFECT_CALL,
	EFFECT_DECISION,
	EFFECT_TRAP,
};

struct node_role {
	guint step;  /* NO_STEP if it is code of none. */
	bool is_own; /* It is not part of an inlined call in that step. */
	enum node_effect effect;
};

static inline bool role_is_anchor(const struct node_role *role)
{
	return role->step != NO_STEP && role->effect > EFFECT_STORE;
}

/* One for each node of the flow. Also notes what the code has of each step. */
struct node_role *anchors_find(struct routes *routes);
