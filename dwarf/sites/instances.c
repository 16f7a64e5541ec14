#include "dwarf/sites/instances.h"

#include "base/filter.h"
#include "base/glob.h"
#include "dwarf/index/index.h"
#include "dwarf/read/unit_set.h"
#include "elf/demangle.h"
#include "elf/qualified_name.h"

struct finder {
	debug_info *info;
	const struct function_query *query;
	const qualified_name *qualified; /* What the full name must match; or NULL. */
	const char *qualified_pattern;
	GHashTable *verdicts; /* By abstract entry. */
	GArray *found;
	bool skips_inlined;
};

char *function_display_name(const struct die *function)
{
	if (unit_is_c(function->unit) || function->unit->language == DW_LANG_Go)
		return g_strdup(die_name(function));
	const char *linkage = die_linkage_name(function);
	char *name = linkage ? demangle(linkage, DEMANGLE_NAME) : NULL;
	return name ? name : die_qualified_name(function);
}

/* An entry that describes a copy of the code other than the one that was linked is no instance. */
static bool instance_of_entry(debug_info *info, const struct index_entry *entry, struct site *site)
{
	if (entry->kind != ENTRY_BODY && entry->kind != ENTRY_INLINED)
		return false;
	debug_info_shed_pages(info);
	struct unit *unit = unit_set_get(debug_info_units(info), entry->unit);
	struct die function;
	struct die frame;
	struct die linked;
	if (!die_at(unit, entry->function, &function) || !die_at(unit, entry->die, &frame) ||
	    !site_at_entry(info, &function, &frame, site) ||
	    !debug_info_function_at(info, site->address, &linked))
		return false;
	if (die_equal(&linked, &function))
		return true;
	/* Folded into an identical function of another name. */
	return entry->kind == ENTRY_BODY && g_strcmp0(die_name(&linked), die_name(&function)) &&
	       site_at_entry(info, &linked, &linked, site);
}

static char *signature_of(debug_info *info, const struct site *site)
{
	const char *linkage = die_linkage_name(&site->frame);
	if (!linkage && !site_is_inlined(site))
		linkage = symbol_starting_at(debug_info_symbols(info), site->address);
	char *signature = linkage ? demangle(linkage, DEMANGLE_SIGNATURE) : NULL;
	return signature ? signature : die_qualified_name(&site->frame);
}

static bool full_name_matches(const struct finder *finder, const struct site *site)
{
	g_autofree char *name = finder->qualified ? signature_of(finder->info, site)
						  : function_display_name(&site->frame);
	if (!name || finder->qualified)
		return name && qualified_name_matches(finder->qualified, name);
	return glob_match(finder->qualified_pattern, name);
}

static bool is_wanted(struct finder *finder, const struct site *site)
{
	const char *file = finder->query->file;
	if (file && (!site->position.path || !path_matches(site->position.path, file)))
		return false;
	if (!finder->qualified && !finder->qualified_pattern)
		return true;
	struct die abstract = die_abstract(&site->frame);
	void *identity = (void *)(abstract.unit->bytes.data + abstract.offset);
	int verdict = GPOINTER_TO_INT(g_hash_table_lookup(finder->verdicts, identity));
	if (!verdict) {
		verdict = full_name_matches(finder, site) ? 1 : -1;
		g_hash_table_insert(finder->verdicts, identity, GINT_TO_POINTER(verdict));
	}
	return verdict > 0;
}

static void add_entries(struct finder *finder, struct index_entries entries)
{
	struct site site;
	for (size_t i = 0; i < entries.count; i++)
		if (!(finder->skips_inlined && entries.items[i].kind == ENTRY_INLINED) &&
		    instance_of_entry(finder->info, &entries.items[i], &site) &&
		    is_wanted(finder, &site))
			g_array_append_val(finder->found, site);
}

/* DWARF knows a function by one name, and the symbol table by all of its aliases. */
static void add_symbol(struct finder *finder, const struct symbol *symbol)
{
	if (symbol->kind != SYMBOL_FUNCTION && symbol->kind != SYMBOL_LABEL)
		return;
	struct die function;
	struct site site;
	if (debug_info_function_at(finder->info, symbol->address, &function) &&
	    site_at_entry(finder->info, &function, &function, &site) &&
	    site.address == symbol->address && is_wanted(finder, &site))
		g_array_append_val(finder->found, site);
}

static void find_named(struct finder *finder, const char *name)
{
	const struct debug_index *index = debug_info_index(finder->info);
	add_entries(finder, index_find(index, name));
	g_autoptr(GPtrArray) symbols = symbol_table_named(debug_info_symbols(finder->info), name);
	for (guint i = 0; i < symbols->len; i++)
		add_symbol(finder, symbols->pdata[i]);

	g_autofree char *key = qualified_name_key(name);
	if (g_str_equal(key, name) || symbols->len)
		return;
	g_autoptr(qualified_name) qualified = qualified_name_parse(name);
	finder->qualified = qualified;
	add_entries(finder, index_find(index, key));
	finder->qualified = NULL;
}

static void find_matching(struct finder *finder, const char *pattern)
{
	const symbol_table *symbols = debug_info_symbols(finder->info);
	for (size_t i = 0; i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		if (symbol->kind == SYMBOL_FUNCTION &&
		    glob_match(pattern, symbol_name(symbols, symbol)))
			add_symbol(finder, symbol);
	}
	const char *scope_end = g_strrstr(pattern, "::");
	g_hash_table_remove_all(finder->verdicts);
	finder->qualified_pattern = scope_end ? pattern : NULL;
	/* A star in the last part may stand for further scopes. */
	const char *last = scope_end ? scope_end + strlen("::") : pattern;
	if (scope_end && strchr(last, '*'))
		last = strrchr(last, '*');
	const struct debug_index *index = debug_info_index(finder->info);
	for (uint32_t i = 0; i < index_name_count(index); i++)
		if (glob_match(last, index_name(index, i)))
			add_entries(finder, index_entries_of(index, i));
}

GArray *instances_find(debug_info *info, const struct function_query *query)
{
	g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
	struct finder finder = { info, query, .verdicts = verdicts, site_array_new() };
	find_named(&finder, query->name);
	finder.skips_inlined = query->spares_inlined;
	if (!finder.found->len && query->pattern && finder.skips_inlined)
		find_matching(&finder, query->pattern);
	finder.skips_inlined = false;
	if (!finder.found->len && query->pattern)
		find_matching(&finder, query->pattern);
	site_array_sort(finder.found);
	return finder.found;
}

void instances_add_declared(debug_info *info, uint32_t name, struct source_position declared,
			    GArray *instances)
{
	struct index_entries entries = index_entries_of(debug_info_index(info), name);
	struct site site;
	for (size_t i = 0; i < entries.count; i++)
		if (instance_of_entry(info, &entries.items[i], &site) &&
		    site.position.line == declared.line &&
		    !g_strcmp0(site.position.path, declared.path))
			g_array_append_val(instances, site);
}
