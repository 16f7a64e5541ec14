#include "dwarf/scope/globals.h"

#include "dwarf/index/index.h"
#include "dwarf/location/locate.h"
#include "dwarf/read/die_type.h"
#include "dwarf/read/unit_set.h"
#include "dwarf/scope/named_scope.h"
#include "elf/qualified_name.h"
#include "elf/thread_data.h"

enum rank {
	RANK_DECLARED,
	RANK_STATIC,
	RANK_EXTERNAL,
	RANK_OWN_UNIT
};

struct candidate {
	struct die die;
	enum rank rank;
	bool has_location;
	size_t nearness; /* How much of the function's scope it shares; 0 if it is not in sight. */
};

/* After link-time optimization, the source's unit is the one that the origin is in. */
static const struct unit *source_unit(const struct die *die)
{
	return die->unit ? die_abstract(die).unit : NULL;
}

static bool has_qualified_name(const struct die *die, const qualified_name *wanted)
{
	g_autofree char *name = die_qualified_name(die);
	return name && qualified_name_matches(wanted, name);
}

static char *scope_of(const struct die *die)
{
	g_autofree char *name = die_qualified_name(die);
	const char *own = die_name(die);
	GString *scope =
		g_string_new_len(name, name && own ? (gssize)(strlen(name) - strlen(own)) : 0);
	g_string_replace(scope, "(anonymous namespace)::", "", 0);
	return g_string_free(scope, FALSE);
}

/* A plain name means the variable of the innermost class or namespace around the function. */
static size_t nearness_of(debug_info *info, const struct candidate *one, const struct site *site)
{
	if (!site->frame.unit || unit_is_c(source_unit(&site->frame)) || one->rank == RANK_STATIC)
		return 0;
	g_autofree char *own = scope_of(&one->die);
	/* A function's static may be in any of its blocks, so it is no nearer than the module's. */
	if (source_unit(&site->frame)->language == DW_LANG_Rust)
		return rust_sees_scope(info, site, own);
	g_autofree char *function = scope_of(&site->frame);
	return g_str_has_prefix(function, own) ? strlen(own) + 1 : 0;
}

static GArray *find_candidates(debug_info *info, const struct site *site, const char *name)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	const char *scope_end = g_strrstr(name, "::");
	g_autoptr(qualified_name) wanted = scope_end ? qualified_name_parse(name) : NULL;
	struct index_entries entries =
		index_find(debug_info_index(info), scope_end ? scope_end + strlen("::") : name);
	for (size_t i = 0; i < entries.count; i++) {
		const struct index_entry *entry = &entries.items[i];
		struct candidate one = { .rank = RANK_DECLARED };
		struct attribute attribute;
		if (entry->kind < ENTRY_VARIABLE ||
		    !die_at(unit_set_get(debug_info_units(info), entry->unit), entry->die,
			    &one.die) ||
		    (wanted && !has_qualified_name(&one.die, wanted)))
			continue;
		debug_info_shed_pages(info);
		one.has_location = die_own_attribute(&one.die, DW_AT_location, &attribute);
		if (entry->kind == ENTRY_VARIABLE)
			one.rank = die_number(&one.die, DW_AT_external, 0) ? RANK_EXTERNAL
									   : RANK_STATIC;
		/* rustc cuts a crate into units as it likes. */
		if ((one.rank == RANK_STATIC &&
		     source_unit(&one.die) == source_unit(&site->frame)) ||
		    (one.has_location && one.die.unit->language == DW_LANG_Rust))
			one.rank = RANK_OWN_UNIT;
		one.nearness = nearness_of(info, &one, site);
		if (found->len && one.nearness > g_array_index(found, struct candidate, 0).nearness)
			g_array_set_size(found, 0);
		if (!found->len ||
		    one.nearness == g_array_index(found, struct candidate, 0).nearness)
			g_array_append_val(found, one);
	}
	return found;
}

/* The linker has the last word on where an external is: it may be weak, or set by a script. */
static const struct symbol *linked_symbol(debug_info *info, const struct die *die)
{
	const char *name = die_linkage_name(die);
	g_autoptr(GPtrArray) symbols =
		symbol_table_named(debug_info_symbols(info), name ? name : die_name(die));
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = symbols->pdata[i];
		if (symbol->binding != SYMBOL_LOCAL)
			return symbol;
	}
	return NULL;
}

/* For arm64, GCC gives a thread-local variable no location. */
static bool find_thread_symbol(debug_info *info, const struct candidate *one, uint64_t *offset)
{
	const struct unit *unit = one->die.unit;
	const char *name = die_linkage_name(&one->die);
	name = name ? name : die_name(&one->die);
	if (debug_info_arch(info) != &arch_arm64 || !name || !unit->name)
		return false;
	bool is_external = one->rank == RANK_DECLARED || one->rank == RANK_EXTERNAL;
	g_autofree char *source = is_external ? NULL : g_path_get_basename(unit->name);
	return thread_data_find_in(debug_info_units(info)->sections->file, source, name, offset);
}

static void locate(debug_info *info, const struct site *site, const struct candidate *one,
		   struct variable *variable)
{
	*variable = (struct variable){ die_name(&one->die), die_type(&one->die), .die = one->die };
	variable_locate(info, site, &one->die, &variable->location);
	const struct symbol *symbol = one->rank == RANK_DECLARED || one->rank == RANK_EXTERNAL
					      ? linked_symbol(info, &one->die)
					      : NULL;
	const struct piece *piece = variable->location.pieces;
	uint64_t offset = 0;
	if (!symbol && piece->kind == PIECE_ABSENT && find_thread_symbol(info, one, &offset)) {
		location_set(&variable->location,
			     piece_of(PIECE_MEMORY, expr_leaf(EXPR_THREAD_LOCAL, offset)));
	} else if (symbol && !(piece->value && expr_has(piece->value, EXPR_THREAD_LOCAL))) {
		location_set(&variable->location,
			     piece_of(PIECE_MEMORY, expr_leaf(EXPR_LINK_ADDRESS, symbol->address)));
		variable_locate_linked(info, NULL, &variable->location);
	} else if (one->rank == RANK_DECLARED && piece->kind == PIECE_ABSENT) {
		const char *linkage = die_linkage_name(&one->die);
		location_set(&variable->location, piece_absent(ABSENCE_ELSEWHERE));
		variable_locate_linked(info, linkage ? linkage : variable->name,
				       &variable->location);
	}
}

static bool same_place(const struct variable *a, const struct variable *b)
{
	const struct piece *first = a->location.pieces;
	const struct piece *second = b->location.pieces;
	return first->kind == second->kind && first->value == second->value;
}

/* A Go name starts with its package: net/http.(*Server).Serve sees net/http.ErrHijacked. */
static char *name_in_package(const struct site *site, const char *name)
{
	const struct unit *unit = source_unit(&site->frame);
	if (!unit || unit->language != DW_LANG_Go || strchr(name, '.'))
		return g_strdup(name);
	const char *function = die_name(&site->frame);
	const char *last = function ? function + strcspn(function, "([") : NULL;
	while (last && last > function && last[-1] != '/')
		last--;
	int length = last ? (int)(last - function) + (int)strcspn(last, ".") : 0;
	return g_strdup_printf("%.*s.%s", length, function ? function : "", name);
}

static GHashTable *variables_of(struct unit *unit)
{
	if (unit->variables)
		return unit->variables;
	unit->variables = g_hash_table_new(g_str_hash, g_str_equal);
	struct die die;
	for (bool more = unit_root(unit, &die) && die_child(&die, &die); more;
	     more = die_next(&die))
		if (die_tag(&die) == DW_TAG_variable && die_name(&die))
			g_hash_table_insert(unit->variables, (void *)die_name(&die),
					    GUINT_TO_POINTER(die.offset));
	return unit->variables;
}

/*
 * What a C unit says of a name itself settles it, unless only the definition has the whole type. A
 * header's static is in thousands of a kernel's units, which this spares opening.
 */
static bool find_in_own_unit(debug_info *info, const struct site *site, const char *name,
			     struct candidate *own)
{
	struct unit *unit = site->function.unit;
	if (!unit || unit != source_unit(&site->frame) || !unit_is_c(unit) ||
	    !die_at(unit, GPOINTER_TO_UINT(g_hash_table_lookup(variables_of(unit), name)),
		    &own->die))
		return false;
	if (!die_number(&own->die, DW_AT_external, 0)) {
		own->rank = RANK_OWN_UNIT;
		return true;
	}
	own->rank = RANK_EXTERNAL;
	struct type_info type;
	type_resolve(die_type(&own->die), &type);
	const struct symbol *symbol = linked_symbol(info, &own->die);
	if (!symbol) /* As for a global register variable. */
		return !(own->die.abbrev->flags & ABBREV_DECLARATION);
	return type.size && symbol->size == type.size;
}

enum global_match global_find(debug_info *info, const struct site *site, const char *name,
			      struct variable *variable, GArray *rivals)
{
	struct candidate own;
	if (find_in_own_unit(info, site, name, &own)) {
		locate(info, site, &own, variable);
		return GLOBAL_FOUND;
	}
	g_autofree char *whole = name_in_package(site, name);
	g_autoptr(GArray) candidates = find_candidates(info, site, whole);
	const struct candidate *all = (const void *)candidates->data;
	const struct candidate *best = NULL;
	bool is_declared_external = false;
	for (guint i = 0; i < candidates->len; i++) {
		is_declared_external |= all[i].rank == RANK_DECLARED && unit_is_c(all[i].die.unit);
		if (!best || all[i].rank > best->rank ||
		    (all[i].rank == best->rank && all[i].has_location > best->has_location))
			best = &all[i];
	}
	/* An external that is defined outside the DWARF outranks the statics of other files. */
	for (guint i = 0; is_declared_external && best->rank == RANK_STATIC && i < candidates->len;
	     i++)
		if (all[i].rank == RANK_DECLARED)
			best = &all[i];
	if (!best || !die_name(&best->die))
		return GLOBAL_MISSING;

	locate(info, site, best, variable);
	bool is_ambiguous = false;
	for (guint i = 0; i < candidates->len; i++) {
		if (all[i].rank != best->rank || all[i].has_location != best->has_location ||
		    !die_name(&all[i].die))
			continue;
		struct variable other;
		locate(info, site, &all[i], &other);
		is_ambiguous |= !same_place(variable, &other);
		if (rivals)
			g_array_append_vals(rivals, &all[i].die, 1);
	}
	return is_ambiguous ? GLOBAL_AMBIGUOUS : GLOBAL_FOUND;
}

bool global_find_thread_local(debug_info *info, const struct site *site, const char *name,
			      struct variable *variable)
{
	static const char *const storages[] = { "__RUST_STD_INTERNAL_VAL", "VAL", "__KEY" };
	g_autofree char *scope = g_strconcat("::", name, "::", NULL);
	bool is_found = false;
	for (size_t i = 0; i < G_N_ELEMENTS(storages); i++) {
		struct index_entries entries = index_find(debug_info_index(info), storages[i]);
		for (size_t k = 0; k < entries.count; k++) {
			struct candidate one = { .rank = RANK_OWN_UNIT };
			struct variable other;
			if (entries.items[k].kind != ENTRY_VARIABLE ||
			    !die_at(unit_set_get(debug_info_units(info), entries.items[k].unit),
				    entries.items[k].die, &one.die))
				continue;
			g_autofree char *qualified = die_qualified_name(&one.die);
			locate(info, site, &one, &other);
			if (!qualified || !strstr(qualified, scope) ||
			    other.location.pieces[0].value->op != EXPR_THREAD_LOCAL)
				continue;
			if (is_found && !same_place(variable, &other))
				return false;
			*variable = other;
			is_found = true;
		}
	}
	return is_found;
}

static struct die parent_of(const struct die *die)
{
	struct die root;
	g_autoptr(GArray) path = unit_root(die->unit, &root) ? die_path(&root, die->offset) : NULL;
	return path && path->len > 1 ? g_array_index(path, struct die, path->len - 2) : *die;
}

enum global_match global_of_entry(debug_info *info, const struct site *site,
				  const struct die *entry, struct variable *variable,
				  GArray *rivals)
{
	struct die die = *entry;
	for (unsigned i = 0; i < DIE_ORIGINS_MOST && die_tag(&die) == DW_TAG_imported_declaration;
	     i++)
		die_reference(&die, DW_AT_import, &die);
	struct die parent = parent_of(&die);
	bool is_enumerator = die_tag(&die) == DW_TAG_enumerator;
	bool is_in_function = die_tag(&parent) == DW_TAG_subprogram ||
			      die_tag(&parent) == DW_TAG_inlined_subroutine ||
			      die_is_block(&parent);
	struct attribute constant;
	*variable = (struct variable){ die_name(&die),
				       is_enumerator ? type_of_entry(&parent) : die_type(&die),
				       .die = die };
	if (!variable->name)
		return GLOBAL_MISSING;
	bool is_declaration = die_number(&die, DW_AT_declaration, 0);
	if (die_constant(&die, &constant) || die_tag(&die) == DW_TAG_template_value_parameter ||
	    (is_in_function && !is_declaration)) {
		variable_locate(info, site, &die, &variable->location);
		return GLOBAL_FOUND;
	}
	/* An extern in a block is a variable of the namespace that the function is in. */
	g_autofree char *qualified = is_in_function ? NULL : die_qualified_name(&die);
	g_autofree char *whole =
		g_strconcat(qualified ? "::" : "", qualified ? qualified : variable->name, NULL);
	enum global_match match = global_find(info, site, whole, variable, rivals);
	if (match != GLOBAL_MISSING)
		return match;
	locate(info, site,
	       &(struct candidate){ die, is_declaration ? RANK_DECLARED : RANK_OWN_UNIT },
	       variable);
	return GLOBAL_FOUND;
}

static void add_names(const struct die *scope, const char *prefix, GPtrArray *names, unsigned depth)
{
	struct die die;
	for (bool more = depth < TYPE_DEPTH_MOST && die_child(scope, &die); more;
	     more = die_next(&die)) {
		unsigned tag = die_tag(&die);
		const char *name =
			tag == DW_TAG_variable || tag == DW_TAG_namespace ? die_name(&die) : NULL;
		if (tag == DW_TAG_namespace) {
			g_autofree char *inner =
				name ? g_strconcat(prefix, name, "::", NULL) : g_strdup(prefix);
			add_names(&die, inner, names, depth + 1);
		} else if (name && die.abbrev->flags & ABBREV_ORIGIN && !unit_is_c(die.unit)) {
			g_ptr_array_add(names, die_qualified_name(&die));
		} else if (name) {
			g_ptr_array_add(names, g_strconcat(prefix, name, NULL));
		}
	}
}

GPtrArray *global_names(const struct site *site)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct die root;
	if (site->function.unit && unit_root(die_abstract(&site->function).unit, &root))
		add_names(&root, "", names, 0);
	return names;
}

bool global_is_in_unit(debug_info *info, const struct site *site, const char *name)
{
	g_autofree char *whole = name_in_package(site, name);
	g_autoptr(GArray) anywhere = find_candidates(info, site, whole);
	if (!anywhere->len)
		return false;
	g_autoptr(GPtrArray) names = global_names(site);
	return g_ptr_array_find_with_equal_func(names, whole, g_str_equal, NULL);
}

bool global_is_at_top(struct unit *unit, const char *name)
{
	return g_hash_table_contains(variables_of(unit), name);
}
