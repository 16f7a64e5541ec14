/* What the text and the JSON of a whole value have in common. Nodes go by their index. */
#pragma once

#include "value/whole.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @child. */
#define FOR_EACH_CHILD(child, value, parent)                                                       \
	for (unsigned child = (parent) + 1; (child) < whole_node(value, parent)->next;             \
	     (child) = whole_node(value, child)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline const struct shape_node *whole_node(const struct whole *value, unsigned index)
{
	return shape_node(value->shape, index);
}

/* The node's own part, or else the first that lies in it. */
static inline struct datum whole_first_part(const struct whole *value, unsigned index)
{
	return value->read(value->data, whole_node(value, index)->first_part);
}

/* Whether nothing of the node was read, for the reason that its first part gives. */
bool whole_has_failed(const struct whole *value, unsigned index);
/* Child @position of the node, or 0 if it has none such. */
unsigned whole_child(const struct whole *value, unsigned index, unsigned position);
/* The child that a SHAPE_VARIANT holds, or 0 if its part fits none. */
unsigned whole_variant(const struct whole *value, unsigned index);
/* How many children of a node are shown, and whether it has more than those. */
unsigned whole_count_shown(const struct whole *value, unsigned index, bool *is_cut);

/* Appends the text of a SHAPE_PHRASE, which is not yet safe to show, and returns its state. */
enum datum_state whole_spell_phrase(const struct whole *value, unsigned index, GString *out);
/* Appends the decimal digits of a SHAPE_WIDE, unless one of its words was not read. */
enum datum_state whole_spell_wide(const struct whole *value, unsigned index, GString *out);
