#include "base/error.h"
#include "dwarf/location/locate.h"
#include "dwarf/scope/globals.h"
#include "dwarf/sites/entry_sites.h"
#include "probe/list/listings.h"
#include "probe/plan/elsewhere.h"
#include "probe/plan/sites.h"
#include "probe/resolve/go_entries.h"
#include "probe/resolve/missing_debug.h"
#include "probe/resolve/resolve.h"
#include "probe/variables/visible.h"

static void clear_variable(void *data)
{
	struct listed_variable *variable = data;
	g_free(variable->name);
	g_free(variable->type);
	failure_clear(&variable->why);
	g_clear_pointer(&variable->ranges, g_array_unref);
}

static void variable_listing_free(void *data)
{
	struct variable_listing *listing = data;
	plan_site_free(listing->site);
	g_array_unref(listing->variables);
	g_free(listing);
}

/* The stretches in which a probe on an instruction could read @local. */
static GArray *readable_ranges(target *opened, const struct site *site, const struct local *local,
			       const struct probe_argument *argument)
{
	g_autoptr(GArray) all = variable_ranges(site, &local->die);
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range));
	for (guint i = 0; i < all->len; i++) {
		struct address_range range = g_array_index(all, struct address_range, i);
		struct site inside = { SITE_INSTRUCTION, range.low + (range.high - range.low) / 2,
				       VIEW_LAST, site->function, site->frame };
		g_auto(failure) why = { 0 };
		g_auto(visible) scope = { 0 };
		visible_init(&scope, opened, &inside);
		if (!argument_is_readable(&scope, argument, &why) &&
		    why.code != FAILURE_OUT_OF_SCOPE)
			continue;
		for (inside.address = range.low;
		     site_is_in_prologue(opened->debug, &inside) && inside.address < range.high;)
			range.low = ++inside.address;
		struct address_range *last =
			ranges->len ? &g_array_index(ranges, struct address_range, ranges->len - 1)
				    : NULL;
		if (last && last->high == range.low)
			last->high = range.high;
		else
			g_array_append_val(ranges, range);
	}
	return ranges;
}

static void try_variable(const visible *scope, const struct object *object,
			 const struct probe_argument *argument, failure *why)
{
	if (!argument_is_readable(scope, argument, why) && why->code != FAILURE_OPTIMIZED_OUT &&
	    !object_fails_as_a_whole(object, why->code))
		why->is_traceable = argument_is_traceable(scope, argument);
}

static void add_variable(const visible *scope, const struct variable_query *query, const char *name,
			 bool is_global, GArray *variables)
{
	target *opened = scope->walker.target;
	struct listed_variable variable = { g_strdup(name), .is_global = is_global };
	struct probe_argument argument = { ARGUMENT_VARIABLE, .base = variable.name,
					   &(term){ TERM_NAME, variable.name } };
	struct object object;
	if (visible_find(scope, name, &object, &variable.why))
		try_variable(scope, &object, &argument, &variable.why);
	variable.type = type_name(object.type);
	const struct local *local = is_global ? NULL : visible_local(scope, name);
	variable.is_parameter = local ? local->is_parameter : !is_global;
	if (local && !local->is_alias && query->ranges)
		variable.ranges = readable_ranges(opened, scope->walker.site, local, &argument);
	g_array_append_val(variables, variable);
}

static void add_result(const visible *scope, GArray *variables)
{
	struct object object;
	struct type_info info;
	if (!visible_result(scope, &object) || site_is_inlined(scope->walker.site))
		return;
	type_resolve(object.type, &info);
	if (info.kind == TYPE_VOID)
		return;
	struct listed_variable variable = { g_strdup("$retval"), type_name(object.type) };
	struct probe_argument argument = { ARGUMENT_RETVAL, .base = variable.name,
					   &(term){ TERM_RESULT } };
	try_variable(scope, &object, &argument, &variable.why);
	g_array_append_val(variables, variable);
}

static int compare_variables(const void *left, const void *right)
{
	const struct listed_variable *a = left;
	const struct listed_variable *b = right;
	int order = strcmp(a->type, b->type);
	return order ? order : strcmp(a->name, b->name);
}

static void add_variables(const visible *scope, const struct variable_query *query,
			  GArray *variables)
{
	g_autoptr(GPtrArray) locals =
		visible_names(scope, query->point->position == POSITION_RETURN);
	g_autoptr(GPtrArray) globals = query->externs ? global_names(scope->walker.site) : NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	const GPtrArray *both[] = { locals, globals };
	for (size_t list = 0; list < G_N_ELEMENTS(both) && both[list]; list++)
		for (guint i = 0; i < both[list]->len; i++)
			if (g_hash_table_add(seen, both[list]->pdata[i]) &&
			    filter_match(query->wanted, both[list]->pdata[i]))
				add_variable(scope, query, both[list]->pdata[i], list, variables);
	if (query->point->position == POSITION_RETURN && filter_match(query->wanted, "$retval"))
		add_result(scope, variables);
	g_array_sort(variables, compare_variables);
}

static void refuse(const struct variable_query *query, const failure *why, GError **error)
{
	g_autofree char *typed = probe_point_format(query->point);
	if (why->code == FAILURE_NO_DEBUG_INFO)
		error_set(error, ERROR_NOT_FOUND, "cannot list the variables at %s: each %s", typed,
			  why->reason);
	else
		error_set(error, ERROR_REFUSED, "cannot probe %s: %s", typed, why->reason);
	g_auto(GStrv) lines = why->hint ? g_strsplit(why->hint, "\n", 0) : NULL;
	for (guint i = 0; lines && lines[i]; i++)
		error_hint(error, "%s", g_strstrip(lines[i]));
}

GPtrArray *variable_listings_new(target *opened, const struct variable_query *query,
				 const struct plan_options *options, GError **error)
{
	if ((query->externs || query->ranges) &&
	    !resolve_need_debug(opened, query->externs ? "--externs" : "--range", error))
		return NULL;
	/* A line that only a temporary probe can have is worth a listing too. */
	struct resolve_options resolving = { options->no_inlines, options->force,
					     .shared = options->shared };
	g_autoptr(GArray) sites = resolve_point(opened, query->point, &resolving, NULL);
	resolving.conditions = true;
	sites = sites ? sites : resolve_point(opened, query->point, &resolving, error);
	if (!sites || !sites_are_few_enough(query->point, sites->len, options, error))
		return NULL;
	g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func(variable_listing_free);
	g_auto(failure) why = { 0 };
	for (guint i = 0; i < sites->len; i++) {
		struct site *site = &g_array_index(sites, struct site, i);
		if (query->point->kind != POINT_ADDRESS &&
		    query->point->position != POSITION_OFFSET) {
			go_skip_stack_check(opened, site);
			site_skip_prologue(opened->debug, site);
		}
		g_auto(visible) scope = { 0 };
		visible_init(&scope, opened, site);
		if (!site_is_usable(opened, site, options, &why) ||
		    (!site->function.unit && !visible_check_known(&scope, &why)))
			continue;
		struct variable_listing *listing = g_new(struct variable_listing, 1);
		listing->site = plan_site_at(opened, site,
					     site->kind == SITE_ENTRY ? ROLE_ENTRY : ROLE_INSIDE);
		listing->variables = g_array_new(FALSE, FALSE, sizeof(struct listed_variable));
		g_array_set_clear_func(listing->variables, clear_variable);
		add_variables(&scope, query, listing->variables);
		g_ptr_array_add(listings, listing);
		if (opened->debug)
			debug_info_shed_pages(opened->debug);
	}
	if (listings->len)
		return g_steal_pointer(&listings);
	refuse(query, &why, error);
	return NULL;
}
