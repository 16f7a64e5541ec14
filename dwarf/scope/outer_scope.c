#include "dwarf/scope/outer_scope.h"

#include "dwarf/read/die_type.h"
#include "dwarf/scope/globals.h"
#include "dwarf/scope/named_scope.h"
#include "dwarf/scope/namespace.h"
#include "dwarf/scope/scope.h"

enum {
	NAMESPACES_MOST = 1024 /* That one namespace brings in. */
};

/* A `using namespace`. Where one in a function starts and ends, the debug info does not show. */
struct directive {
	struct die space;
	bool is_sure;
};

struct search {
	debug_info *info;
	const struct site *site;
	const char *name;
	GArray *directives; /* Of the scopes so far. */
	bool gave_up;
	struct die found;
	struct die doubtful; /* What the name means unless something further out has it too. */
};

/* Innermost first, up to the unit. A method is defined outside its class, and declared in it. */
static void list_scopes(struct die inner, GArray *scopes)
{
	struct die root;
	for (unsigned hops = 0; hops < DIE_ORIGINS_MOST; hops++) {
		if (die_origin(&inner, &inner))
			continue;
		g_autoptr(GArray) path =
			unit_root(inner.unit, &root) ? die_path(&root, inner.offset) : NULL;
		bool moves = false;
		for (guint i = path ? path->len - 1 : 0; i && !moves; i--) {
			const struct die *outer = &g_array_index(path, struct die, i - 1);
			g_array_append_vals(scopes, outer, 1);
			moves = !die_is_block(outer) && die_origin(outer, &inner);
		}
		if (!moves)
			return;
	}
}

/* Listing them walks the unit, and each name that is looked up needs them. */
static const GArray *scopes_around(const struct die *function)
{
	struct unit *unit = function->unit;
	void *key = GUINT_TO_POINTER(function->offset);
	if (!unit->outer_scopes)
		unit->outer_scopes =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	GArray *scopes = g_hash_table_lookup(unit->outer_scopes, key);
	if (!scopes) {
		scopes = g_array_new(FALSE, FALSE, sizeof(struct die));
		list_scopes(*function, scopes);
		g_hash_table_insert(unit->outer_scopes, key, scopes);
	}
	return scopes;
}

static bool is_declared_later(const struct search *search, const struct die *entry)
{
	struct source_position declared = die_declared_at(entry);
	return search->site->position.line && declared.line > search->site->position.line &&
	       !g_strcmp0(declared.path, search->site->position.path);
}

static bool find_child(const struct die *scope, const char *name, struct die *found)
{
	struct die die;
	for (bool more = die_child(scope, &die); more; more = die_next(&die)) {
		*found = die;
		if (!g_strcmp0(entry_value_name(&die), name))
			return true;
		for (bool inside = die_is_plain_enum(&die) && die_child(&die, found); inside;
		     inside = die_next(found))
			if (!g_strcmp0(die_name(found), name))
				return true;
	}
	return false;
}

static void add_unseen(GArray *spaces, const struct die *space)
{
	for (guint i = 0; i < spaces->len; i++)
		if (die_equal(&g_array_index(spaces, struct die, i), space))
			return;
	g_array_append_vals(spaces, space, 1);
}

/* With its inline and unnamed namespaces, and if @imports, those that its directives name. */
static bool find_in_namespace(struct search *search, const struct die *space, bool imports)
{
	g_autoptr(GArray) spaces = g_array_new(FALSE, FALSE, sizeof(struct die));
	add_unseen(spaces, space);
	for (guint i = 0; i < MIN(spaces->len, NAMESPACES_MOST); i++) {
		struct die next = g_array_index(spaces, struct die, i);
		const struct namespace_contents *contents = namespace_contents(&next);
		guint offset =
			GPOINTER_TO_UINT(g_hash_table_lookup(contents->values, search->name));
		if (offset)
			return die_at(next.unit, offset, &search->found);
		for (guint k = 0; k < contents->transparent->len && spaces->len <= NAMESPACES_MOST;
		     k++)
			add_unseen(spaces, &g_array_index(contents->transparent, struct die, k));
		for (guint k = 0;
		     imports && k < contents->directives->len && spaces->len <= NAMESPACES_MOST;
		     k++)
			if (directive_target(&g_array_index(contents->directives, struct die, k),
					     &next))
				add_unseen(spaces, &next);
	}
	search->gave_up |= spaces->len > NAMESPACES_MOST;
	return false;
}

static void note_directive(struct search *search, const struct die *entry, bool is_sure)
{
	struct directive directive = { .is_sure = is_sure };
	if (directive_target(entry, &directive.space))
		g_array_append_val(search->directives, directive);
}

static void note_directives_in_function(struct search *search, const struct die *scope,
					unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		note_directive(search, &die, false);
		if (die_is_block(&die))
			note_directives_in_function(search, &die, depth + 1);
	}
}

static bool lies_in(const struct die *scope, const struct die *die)
{
	if (die_tag(scope) != DW_TAG_namespace)
		return true;
	g_autoptr(GArray) path = scope->unit == die->unit ? die_path(scope, die->offset) : NULL;
	return path;
}

static enum outer_answer doubt(struct search *search)
{
	if (search->doubtful.unit && !die_equal(&search->doubtful, &search->found))
		return OUTER_AMBIGUOUS;
	search->doubtful = search->found;
	return OUTER_NOTHING;
}

/* What a directive brings in counts as declared in the nearest namespace around both. */
static enum outer_answer ask_directives(struct search *search, const struct die *space)
{
	enum outer_answer answer = OUTER_NOTHING;
	for (guint i = search->directives->len; i-- && answer == OUTER_NOTHING;) {
		struct directive directive = g_array_index(search->directives, struct directive, i);
		if (!lies_in(space, &directive.space))
			continue;
		g_array_remove_index(search->directives, i);
		if (find_in_namespace(search, &directive.space, true))
			answer = directive.is_sure ? OUTER_FOUND : doubt(search);
	}
	return answer;
}

/* A unit leaves out the declarations that it does not use. */
static bool find_in_other_unit(struct search *search, const struct die *space)
{
	bool is_unit = die_tag(space) != DW_TAG_namespace;
	g_autofree char *own = is_unit ? NULL : die_qualified_name(space);
	g_autofree char *whole = own ? g_strconcat("::", own, "::", search->name, NULL)
				     : g_strconcat("::", search->name, NULL);
	struct variable variable;
	if ((!own && !is_unit) ||
	    global_find(search->info, search->site, whole, &variable, NULL) != GLOBAL_FOUND)
		return false;
	search->found = variable.die;
	return die_number(&variable.die, DW_AT_external, 0);
}

/* What stands below the site may have been declared above it too, as clang does not show. */
static enum outer_answer ask_namespace(struct search *search, const struct die *space)
{
	const GArray *directives = namespace_contents(space)->directives;
	for (guint i = 0; i < directives->len; i++) {
		const struct die *entry = &g_array_index(directives, struct die, i);
		note_directive(search, entry, !is_declared_later(search, entry));
	}
	if (find_in_namespace(search, space, false))
		return is_declared_later(search, &search->found) ? doubt(search) : OUTER_FOUND;
	return find_in_other_unit(search, space) ? OUTER_FOUND : ask_directives(search, space);
}

static enum outer_answer ask_class(struct search *search, const struct die *class)
{
	struct type type = type_of_entry(class);
	struct type_member member;
	if (type_find_member(type, search->name, &member)) {
		search->found = type_die(member.entry);
		return member.is_static ? OUTER_FOUND : OUTER_MEMBER;
	}
	if (type_has_member(type, search->name) == MEMBER_PRESENT)
		return OUTER_AMBIGUOUS;
	struct type_info info;
	struct die definition = type_die(type_resolve_defined(type, &info));
	/* That leaves the parameters of a template. */
	return definition.unit && find_child(&definition, search->name, &search->found)
		       ? OUTER_FOUND
		       : OUTER_NOTHING;
}

static bool is_automatic(const struct die *entry)
{
	struct attribute attribute;
	return (die_tag(entry) == DW_TAG_variable || die_tag(entry) == DW_TAG_formal_parameter) &&
	       !(entry->abbrev->flags & ABBREV_DECLARATION) && !variable_is_static(entry) &&
	       !die_attribute(entry, DW_AT_const_value, &attribute);
}

/* Of the automatic variables, only a constant can be named without being captured. */
static bool find_in_blocks(struct search *search, const struct die *scope, unsigned depth)
{
	struct die die;
	for (bool more = depth < DIE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die))
		if (die_is_block(&die) &&
		    ((find_child(&die, search->name, &search->found) &&
		      !is_declared_later(search, &search->found) &&
		      (!is_automatic(&search->found) || variable_is_const(&search->found))) ||
		     find_in_blocks(search, &die, depth + 1)))
			return true;
	return false;
}

/* clang puts a lambda or a local class in the function, and not in its block. */
static enum outer_answer ask_function(struct search *search, const struct die *scope)
{
	struct die both[] = { *scope, die_abstract(scope) };
	note_directives_in_function(search, &both[1], 0);
	if (unit_is_from_clang(scope->unit) && find_in_blocks(search, &both[1], 0))
		return OUTER_AMBIGUOUS;
	for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
		if (!find_child(&both[i], search->name, &search->found))
			continue;
		if (entry_has_unsure_scope(&search->found))
			return doubt(search);
		if (!is_declared_later(search, &search->found))
			return is_automatic(&search->found) ? OUTER_AUTOMATIC : OUTER_FOUND;
	}
	return OUTER_NOTHING;
}

static enum outer_answer ask(struct search *search, const struct die *scope)
{
	if (die_is_class(scope))
		return ask_class(search, scope);
	if (die_tag(scope) == DW_TAG_subprogram || die_is_block(scope))
		return ask_function(search, scope);
	if (unit_is_cxx(scope->unit))
		return ask_namespace(search, scope);
	/* In C that leaves the file's enumerators, which are many and so come last. */
	return !global_is_at_top(scope->unit, search->name) &&
			       find_in_namespace(search, scope, false) &&
			       !is_declared_later(search, &search->found)
		       ? OUTER_FOUND
		       : OUTER_NOTHING;
}

enum outer_answer outer_scope_find(debug_info *info, const struct site *site, const char *name,
				   struct die *found)
{
	if (!site->frame.unit)
		return OUTER_NOTHING;
	struct die function = die_abstract(&site->frame);
	if (function.unit->language == DW_LANG_Go)
		return go_enclosing_has(info, site, name) ? OUTER_AUTOMATIC : OUTER_NOTHING;
	if (!unit_is_c_or_cxx(function.unit))
		return OUTER_NOTHING;
	const GArray *scopes = scopes_around(&function);
	g_autoptr(GArray) directives = g_array_new(FALSE, FALSE, sizeof(struct directive));
	struct search search = { info, site, name, directives };
	if (unit_is_cxx(function.unit))
		note_directives_in_function(&search, &function, 0);
	for (guint i = 0; i < scopes->len; i++) {
		enum outer_answer answer = ask(&search, &g_array_index(scopes, struct die, i));
		*found = search.found;
		if (search.gave_up)
			return OUTER_AMBIGUOUS;
		if (answer != OUTER_NOTHING)
			return search.doubtful.unit && !die_equal(&search.doubtful, found)
				       ? OUTER_AMBIGUOUS
				       : answer;
	}
	*found = search.doubtful;
	return found->unit ? OUTER_FOUND : OUTER_NOTHING;
}
