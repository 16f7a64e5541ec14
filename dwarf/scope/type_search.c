#include "dwarf/scope/type_search.h"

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

static void search_set(struct search *search, const struct unit_set *set)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct die));
	if (set->list_types && search->name)
		set->list_types(set->list_types_data, search->name, entries);
	for (guint i = 0; i < entries->len; i++) {
		const struct die *die = &g_array_index(entries, struct die, i);
		if (die->unit && die_is_class(die))
			consider(search, die);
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
		g_free(search.layout);
		if (search.differs)
			search.found.unit = NULL;
		known = g_memdup2(&search.found, sizeof(search.found));
		g_hash_table_insert(set->definitions, g_steal_pointer(&qualified), (void *)known);
	}
	*definition = *known;
	return known->unit;
}
