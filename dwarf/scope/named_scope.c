#include "dwarf/scope/named_scope.h"

#include "dwarf/index/index.h"
#include "dwarf/read/unit_set.h"
#include "dwarf/scope/scope.h"

static bool function_of_entry(debug_info *info, const struct index_entry *entry,
			      struct die *function)
{
	return entry->kind < ENTRY_VARIABLE &&
	       die_at(unit_set_get(debug_info_units(info), entry->unit), entry->die, function);
}

/* The closures in main.run are main.run.func1, and in that, main.run.func1.1. */
bool go_enclosing_has(debug_info *info, const struct site *site, const char *name)
{
	g_autofree char *outer = g_strdup(die_name(&site->frame));
	g_autofree char *moved = g_strconcat("&", name, NULL);
	while (outer && g_regex_match_simple("\\.func\\d", outer, G_REGEX_RAW, 0)) {
		*strrchr(outer, '.') = 0;
		struct index_entries entries = index_find(debug_info_index(info), outer);
		struct site other = { 0 };
		unsigned line;
		if (entries.count && function_of_entry(info, entries.items, &other.frame) &&
		    (scope_has_anywhere(&other, name, &line) ||
		     scope_has_anywhere(&other, moved, &line)))
			return true;
	}
	return false;
}

/* Without generic arguments, which the namespace of a function's statics lacks. */
static char *plain_path(const struct die *function)
{
	g_autofree char *name = die_qualified_name(function);
	GString *path = g_string_new(NULL);
	int depth = 0;
	for (const char *at = name; at && *at; at++) {
		depth += *at == '<';
		if (!depth)
			g_string_append_c(path, *at);
		depth -= depth && *at == '>' && at[-1] != '-';
	}
	return g_string_free(path, FALSE);
}

static bool is_function(debug_info *info, const char *path, const char *own)
{
	struct index_entries entries = index_find(debug_info_index(info), own);
	for (size_t i = 0; i < entries.count; i++) {
		struct die function;
		g_autofree char *other = function_of_entry(info, &entries.items[i], &function)
						 ? plain_path(&function)
						 : NULL;
		debug_info_shed_pages(info);
		if (!g_strcmp0(other, path))
			return true;
	}
	return false;
}

bool rust_sees_scope(debug_info *info, const struct site *site, const char *scope)
{
	g_autofree char *path = plain_path(&site->frame);
	g_autofree char *wanted = g_strndup(scope, MAX(strlen(scope), strlen("::")) - strlen("::"));
	if (!g_str_has_prefix(path, wanted))
		return false;
	for (bool is_own = true; !g_str_equal(path, wanted); is_own = false) {
		char *last = g_strrstr(path, "::");
		const char *own = last ? last + strlen("::") : NULL;
		/* Types start with a capital, and closures and impl blocks with a brace. */
		if (!own || !(is_own || g_ascii_isupper(*own) || *own == '{' ||
			      is_function(info, path, own)))
			return false;
		*last = 0;
	}
	return true;
}
