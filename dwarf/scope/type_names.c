#include "dwarf/scope/type_names.h"

#include "base/log.h"
#include "dwarf/read/die_type.h"
#include "dwarf/read/unit_set.h"
#include "elf/qualified_name.h"

/*
 * The table is a symbol table, as that is flat and can be searched by name. An address says where
 * the type is, and a size is 1 for an enumerator.
 */
enum {
	UNIT_SHIFT = 32,
	SHARED_BIT = 63, /* The unit is in the file that dwz made. */
	HASH_FACTOR = 1000003,
};

struct visitor {
	/* @owner is the type itself, or the enum that has the name. @scopes is a hash of those
	 * around. */
	void (*visit)(struct visitor *visitor, const struct die *named, const struct die *owner,
		      const char *name, uint64_t scopes);
	bool wants_enumerators;
};

static bool is_type(const struct die *die)
{
	unsigned tag = die_tag(die);
	return die_is_class(die) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef ||
	       tag == DW_TAG_base_type ||
	       (tag == DW_TAG_pointer_type && die->unit->language == DW_LANG_Go);
}

static void walk(struct visitor *visitor, const struct die *scope, uint64_t scopes, unsigned depth)
{
	struct die die;
	bool has_nested_types = !unit_is_c(scope->unit) && scope->unit->language != DW_LANG_Go;
	for (bool more = depth < TYPE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		unsigned tag = die_tag(&die);
		bool is_scope = tag == DW_TAG_namespace || die_is_block(&die) ||
				(has_nested_types && die_is_class(&die)) ||
				(visitor->wants_enumerators && tag == DW_TAG_enumeration_type);
		bool is_named = tag == DW_TAG_enumerator ||
				(is_type(&die) && !(die.abbrev->flags & ABBREV_DECLARATION));
		const char *name = is_named || is_scope ? die_name(&die) : NULL;
		if (name && is_named)
			visitor->visit(visitor, &die, tag == DW_TAG_enumerator ? scope : &die, name,
				       scopes);
		if (is_scope)
			walk(visitor, &die, name ? scopes * HASH_FACTOR + g_str_hash(name) : scopes,
			     depth + 1);
	}
}

/* A name without its template arguments. */
static size_t key_length(const char *name)
{
	return strcspn(name, "<");
}

struct query {
	struct visitor visitor;
	char *key;
	qualified_name *qualified; /* NULL for a plain name. */
	GArray *types;
};

static struct query query_new(const char *name, bool as_enumerator, GArray *types)
{
	bool is_plain = !strpbrk(name, ":<");
	return (struct query){ { .wants_enumerators = as_enumerator },
			       is_plain ? g_strdup(name) : qualified_name_key(name),
			       is_plain ? NULL : qualified_name_parse(name),
			       types };
}

static void query_clear(struct query *query)
{
	g_free(query->key);
	g_clear_pointer(&query->qualified, qualified_name_free);
}

static void add_if_meant(const struct query *query, const struct die *owner)
{
	g_autofree char *scope = query->qualified ? die_qualified_name(owner) : NULL;
	g_autofree char *whole = scope && query->visitor.wants_enumerators
					 ? g_strconcat(scope, "::", query->key, NULL)
					 : g_strdup(scope);
	if (query->qualified && (!whole || !qualified_name_matches(query->qualified, whole)))
		return;
	struct type type = type_of_entry(owner);
	g_array_append_val(query->types, type);
}

static void try_entry(struct visitor *visitor, const struct die *named, const struct die *owner,
		      const char *name, G_GNUC_UNUSED uint64_t scopes)
{
	const struct query *query = (const struct query *)visitor;
	if (*name == *query->key && (named != owner) == visitor->wants_enumerators &&
	    key_length(name) == strlen(query->key) && g_str_has_prefix(name, query->key))
		add_if_meant(query, owner);
}

void type_names_find_within(const struct die *scope, const char *name, bool as_enumerator,
			    GArray *types)
{
	struct query query = query_new(name, as_enumerator, types);
	query.visitor.visit = try_entry;
	walk(&query.visitor, scope, 0, 0);
	query_clear(&query);
}

struct collector {
	struct visitor visitor;
	symbol_builder *table;
	GHashTable *seen;
	uint64_t shared_bit;
};

/* A header's type is in thousands of units. Its size and line tell those copies from namesakes. */
static void collect_entry(struct visitor *visitor, const struct die *named, const struct die *owner,
			  const char *name, uint64_t scopes)
{
	const struct collector *collector = (const struct collector *)visitor;
	uint64_t hash = scopes * HASH_FACTOR + die_tag(named);
	for (const char *at = name; *at; at++)
		hash = hash * HASH_FACTOR + (unsigned char)*at;
	struct attribute_walk attributes = die_attributes(named);
	for (struct attribute one; attribute_next(&attributes, &one);)
		if (one.name == DW_AT_byte_size || one.name == DW_AT_decl_line ||
		    one.name == DW_AT_const_value)
			hash = hash * HASH_FACTOR + one.value.number;
	if (!g_hash_table_add(collector->seen, GSIZE_TO_POINTER(hash)))
		return;
	g_autofree char *key = g_strndup(name, key_length(name));
	uint64_t place =
		collector->shared_bit | (uint64_t)owner->unit->number << UNIT_SHIFT | owner->offset;
	symbol_builder_add(collector->table, key,
			   (struct symbol){ place, named != owner, .kind = SYMBOL_VARIABLE });
}

static void collect_set(debug_info *info, struct collector *collector, struct unit_set *set)
{
	for (uint32_t i = 0; set && i < set->count; i++) {
		bool was_open = set->open[i];
		struct die root;
		if (unit_root(unit_set_get(set, i), &root))
			walk(&collector->visitor, &root, 0, 0);
		if (!was_open)
			unit_set_close(set, i);
		debug_info_shed_pages(info);
	}
}

static symbol_table *build_table(debug_info *info)
{
	log_verbose("Indexing the names of types");
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct collector collector = { { collect_entry, true }, symbol_builder_new(), seen };
	collect_set(info, &collector, debug_info_units(info));
	collector.shared_bit = UINT64_C(1) << SHARED_BIT;
	collect_set(info, &collector, debug_info_units(info)->shared);
	return symbol_builder_finish(collector.table);
}

void type_names_find(debug_info *info, const char *name, bool as_enumerator, GArray *types)
{
	struct query query = query_new(name, as_enumerator, types);
	g_autoptr(GPtrArray) entries =
		symbol_table_named(debug_info_type_names(info, build_table), query.key);
	for (guint i = 0; i < entries->len; i++) {
		const struct symbol *entry = entries->pdata[i];
		struct unit_set *set = entry->address >> SHARED_BIT ? debug_info_units(info)->shared
								    : debug_info_units(info);
		struct die owner;
		if (set && entry->size == as_enumerator &&
		    die_at(unit_set_get(set, entry->address >> UNIT_SHIFT & INT32_MAX),
			   (uint32_t)entry->address, &owner))
			add_if_meant(&query, &owner);
	}
	query_clear(&query);
}
