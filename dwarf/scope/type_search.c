#include "dwarf/scope/type_search.h"

#include "dwarf/read/unit_set.h"
#include "value/type.h"

enum {
	UNITS_BETWEEN_RELEASES = 64
};

struct search {
	const char *name;
	const char *qualified;
	bool is_union;
	struct die found;
	char *layout;
	bool differs;
};

/* Each member's name and place: what two definitions must agree on to be the same. */
static char *layout_of(const struct die *definition)
{
	GString *layout = g_string_new(NULL);
	g_string_printf(layout, "%" G_GUINT64_FORMAT, die_number(definition, DW_AT_byte_size, 0));
	struct die member;
	for (bool more = die_child(definition, &member); more; more = die_next(&member)) {
		const char *name = die_tag(&member) == DW_TAG_member ? die_name(&member) : NULL;
		if (name && !(member.abbrev->flags & ABBREV_DECLARATION))
			g_string_append_printf(layout, " %s@%" G_GUINT64_FORMAT, name,
					       die_number(&member, DW_AT_data_member_location, 0));
	}
	return g_string_free(layout, FALSE);
}

static void consider(struct search *search, const struct die *die)
{
	if (die->abbrev->flags & ABBREV_DECLARATION ||
	    (die_tag(die) == DW_TAG_union_type) != search->is_union ||
	    g_strcmp0(die_name(die), search->name) != 0)
		return;
	g_autofree char *qualified = die_qualified_name(die);
	if (!g_str_equal(qualified, search->qualified))
		return;
	g_autofree char *layout = layout_of(die);
	if (search->layout) {
		search->differs |= !g_str_equal(layout, search->layout);
		return;
	}
	search->found = *die;
	search->layout = g_steal_pointer(&layout);
}

static void search_children(struct search *search, const struct die *parent, unsigned depth)
{
	struct die die;
	for (bool more = depth < TYPE_DEPTH_MOST && die_child(parent, &die); more;
	     more = die_next(&die)) {
		unsigned tag = die_tag(&die);
		if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		    tag == DW_TAG_union_type)
			consider(search, &die);
		else if (tag != DW_TAG_namespace)
			continue;
		/* Only a scope that the name mentions can hold it. */
		const char *scope = strchr(search->qualified, ':') ? die_name(&die) : NULL;
		if (scope && strstr(search->qualified, scope))
			search_children(search, &die, depth + 1);
	}
}

static void search_set(struct search *search, struct unit_set *set)
{
	for (uint32_t i = 0; set && i < set->count && !search->differs; i++) {
		bool was_open = set->open[i];
		struct unit *unit = unit_set_get(set, i);
		struct die root;
		if (unit_root(unit, &root))
			search_children(search, &root, 0);
		if (!was_open && unit != search->found.unit)
			unit_set_close(set, i);
		if (i % UNITS_BETWEEN_RELEASES == UNITS_BETWEEN_RELEASES - 1)
			elf_file_release(set->sections->file, set->sections->data[SECTION_INFO]);
	}
}

bool die_find_definition(const struct die *declaration, struct die *definition)
{
	struct unit_set *set = declaration->unit->set;
	if (set->user)
		set = set->user;
	g_autofree char *qualified = die_qualified_name(declaration);
	if (!qualified)
		return false;
	if (!set->definitions)
		set->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	const struct die *known = g_hash_table_lookup(set->definitions, qualified);
	if (!known) {
		struct search search = { die_name(declaration), qualified,
					 die_tag(declaration) == DW_TAG_union_type };
		search_set(&search, set);
		search_set(&search, set->shared);
		g_free(search.layout);
		if (search.differs)
			search.found.unit = NULL;
		known = g_memdup2(&search.found, sizeof(search.found));
		g_hash_table_insert(set->definitions, g_steal_pointer(&qualified), (void *)known);
	}
	*definition = *known;
	return known->unit;
}
