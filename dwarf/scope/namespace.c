#include "dwarf/scope/namespace.h"

#include "dwarf/scope/scope.h"

static void contents_free(void *data)
{
	struct namespace_contents *contents = data;
	g_hash_table_unref(contents->values);
	g_array_unref(contents->transparent);
	g_array_unref(contents->directives);
	g_free(contents);
}

static void add_value(struct namespace_contents *contents, const struct die *entry)
{
	const char *name = entry_value_name(entry);
	if (name && !g_hash_table_contains(contents->values, name))
		g_hash_table_insert(contents->values, (void *)name,
				    GUINT_TO_POINTER(entry->offset));
}

static struct namespace_contents *contents_read(const struct die *space)
{
	struct namespace_contents *contents = g_new(struct namespace_contents, 1);
	*contents = (struct namespace_contents){ g_hash_table_new(g_str_hash, g_str_equal),
						 g_array_new(FALSE, FALSE, sizeof(struct die)),
						 g_array_new(FALSE, FALSE, sizeof(struct die)) };
	struct die die;
	for (bool more = die_child(space, &die); more; more = die_next(&die)) {
		struct die inner;
		add_value(contents, &die);
		for (bool inside = die_is_plain_enum(&die) && die_child(&die, &inner); inside;
		     inside = die_next(&inner))
			add_value(contents, &inner);
		if (die_tag(&die) == DW_TAG_namespace &&
		    (!die_name(&die) || die_number(&die, DW_AT_export_symbols, 0)))
			g_array_append_val(contents->transparent, die);
		if (directive_target(&die, &inner))
			g_array_append_val(contents->directives, die);
	}
	return contents;
}

const struct namespace_contents *namespace_contents(const struct die *space)
{
	struct unit *unit = space->unit;
	void *key = GUINT_TO_POINTER(space->offset);
	if (!unit->namespaces)
		unit->namespaces = g_hash_table_new_full(NULL, NULL, NULL, contents_free);
	if (!g_hash_table_contains(unit->namespaces, key))
		g_hash_table_insert(unit->namespaces, key, contents_read(space));
	return g_hash_table_lookup(unit->namespaces, key);
}

bool directive_target(const struct die *entry, struct die *space)
{
	return die_tag(entry) == DW_TAG_imported_module &&
	       die_reference(entry, DW_AT_import, space) && die_tag(space) == DW_TAG_namespace;
}
