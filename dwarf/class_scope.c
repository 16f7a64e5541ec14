#include "dwarf/class_scope.h"

#include "dwarf/die_type.h"

enum {
	CLASSES_MOST = 1024
};

/* The definition of the class that @typed has as its type, behind pointers and other names. */
static bool class_of(const struct die *typed, struct die *found)
{
	*found = *typed;
	for (unsigned depth = 0; depth < TYPE_DEPTH_MOST && die_reference(found, DW_AT_type, found);
	     depth++) {
		die_reference(found, DW_AT_signature, found);
		unsigned tag = die_tag(found);
		struct die declaration = *found;
		if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_union_type)
			return !(found->abbrev->flags & ABBREV_DECLARATION) ||
			       die_find_definition(&declaration, found);
	}
	return false;
}

enum class_answer class_find_static(const struct die *self, const char *name, char **qualified)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct die));
	g_array_append_vals(pending, self, 1);
	enum class_answer answer = CLASS_LACKS;
	for (guint i = 0; i < MIN(pending->len, CLASSES_MOST); i++) {
		struct die die;
		if (!class_of(&g_array_index(pending, struct die, i), &die)) {
			answer = CLASS_IN_DOUBT;
			continue;
		}
		for (bool more = die_child(&die, &die); more; more = die_next(&die)) {
			unsigned tag = die_tag(&die);
			if (tag == DW_TAG_inheritance && pending->len < CLASSES_MOST)
				g_array_append_val(pending, die);
			if ((tag == DW_TAG_member || tag == DW_TAG_variable) &&
			    !g_strcmp0(die_name(&die), name)) {
				*qualified = die_qualified_name(&die);
				return CLASS_HAS_STATIC;
			}
		}
	}
	return answer;
}
