/* From a request to its plan, and whether that plan is good enough to use. */
#include <inttypes.h>

#include "base/error.h"
#include "probe/plan/elsewhere.h"
#include "probe/plan/entries.h"
#include "probe/plan/marker.h"
#include "probe/plan/returns.h"
#include "probe/resolve/callees.h"
#include "probe/resolve/missing_debug.h"
#include "probe/resolve/resolve.h"

enum {
	COPIES_FOR_ONE_LEFT_OUT = 20
};

static void hint_lines(const char *hint, GError **error)
{
	g_auto(GStrv) lines = hint ? g_strsplit(hint, "\n", 0) : NULL;
	for (guint i = 0; lines && lines[i]; i++)
		error_hint(error, "%s", g_strstrip(lines[i]));
}

/* Where the first clause of @reason ends; or NULL. The name of a type may hold the same signs. */
static const char *find_detail(const char *reason)
{
	int depth = 0;
	for (const char *at = reason; *at; at++) {
		depth += (strchr("<(", *at) != NULL) - (depth && strchr(">)", *at));
		if (!depth && strchr(":,;", *at) && at[1] == ' ')
			return at;
	}
	return NULL;
}

static bool refuse_omission(const struct plan_site *site, const struct omission *omission,
			    GError **error)
{
	g_autofree char *where = plan_site_describe(site);
	const char *detail = find_detail(omission->reason);
	int length = (int)(detail ? (size_t)(detail - omission->reason) : strlen(omission->reason));
	if (omission->expression)
		error_set(error, ERROR_NOT_FOUND, "'%s' %.*s at %s%s", omission->expression, length,
			  omission->reason, where, detail ? detail : "");
	else
		error_set(error, ERROR_REFUSED, "cannot probe %s: %s", where, omission->reason);
	hint_lines(omission->hint, error);
	return false;
}

static const struct omission *omission_at(const struct plan_site *site, guint index)
{
	return &g_array_index(site->omissions, struct omission, index);
}

/* That a variable is unknown at one site says least, if another site knows it. */
static bool refuse_argument(const struct planner *planner, const GArray *sites,
			    const struct probe_argument *argument, GError **error)
{
	g_autofree char *expression = probe_argument_format_value(argument);
	const struct plan_site *site = NULL;
	const struct omission *best = NULL;
	for (guint i = 0; i < planner->plan->sites->len; i++) {
		const struct plan_site *other = planner->plan->sites->pdata[i];
		for (guint k = 0; k < other->omissions->len; k++) {
			if (!g_strcmp0(omission_at(other, k)->expression, expression) &&
			    (!best || (best->code == FAILURE_UNKNOWN &&
				       omission_at(other, k)->code != FAILURE_UNKNOWN))) {
				site = other;
				best = omission_at(other, k);
			}
		}
	}
	if (!best)
		return error_set(error, ERROR_NOT_FOUND, "'%s' cannot be read", expression);
	refuse_omission(site, best, error);
	resolve_hint_damage(planner->target, error);
	if (planner->plan->sites->len > 1)
		error_hint(error, "None of the %u sites can read it.", planner->plan->sites->len);
	for (guint i = 0; error && i < sites->len && failure_depends_on_place(best->code); i++) {
		const struct site *resolved = &g_array_index(sites, struct site, i);
		if (resolved->address == site->address || i + 1 == sites->len) {
			hint_readable_lines(planner->options->backend, planner->target, resolved,
					    argument, error);
			break;
		}
	}
	return false;
}

static bool check_has_sites(const probe_plan *plan, GError **error)
{
	if (plan->sites->len)
		return true;
	/* Why the function's own body is refused says more than why a copy is. */
	const struct plan_site *site = plan->left_out->pdata[0];
	for (guint i = 0; i < plan->left_out->len && site->inlined->len; i++)
		if (!((const struct plan_site *)plan->left_out->pdata[i])->inlined->len)
			site = plan->left_out->pdata[i];
	refuse_omission(site, omission_at(site, 0), error);
	if (plan->left_out->len > 1)
		error_hint(error, "None of the %u sites can be probed.", plan->left_out->len);
	return false;
}

/*
 * Without a site that is shared, the others would give a count that is too low. Of a function with
 * very many inlined copies, a few may be left out, as are those that the kernel would refuse.
 */
static bool check_whole(const probe_plan *plan, GError **error)
{
	guint copies = 0;
	for (guint i = 0; i < plan->left_out->len; i++) {
		const struct plan_site *site = plan->left_out->pdata[i];
		if (omission_at(site, 0)->code != FAILURE_SHARED)
			continue;
		if (site->role != ROLE_ENTRY || !site->inlined->len ||
		    ++copies * COPIES_FOR_ONE_LEFT_OUT > plan->sites->len)
			return refuse_omission(site, omission_at(site, 0), error);
	}
	return true;
}

/* The same for the returns of a function that has no body, and so nothing to fall back on. */
static bool check_inlined_returns(const probe_plan *plan, GError **error)
{
	unsigned copies = 0;
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (!site->copy)
			return true;
		copies = MAX(copies, site->copy);
	}
	if (!copies || plan->left_out->len * COPIES_FOR_ONE_LEFT_OUT <= copies)
		return true;
	const struct plan_site *site = plan->left_out->pdata[0];
	refuse_omission(site, omission_at(site, 0), error);
	return error_hint(error, "The ends of %u of its %u copies cannot be found.",
			  plan->left_out->len, plan->left_out->len + copies);
}

/*
 * A line can run twice with no code between, in an unrolled loop or in two inlined calls. The
 * kernel takes equal definitions only once, so they are made to differ.
 */
static void number_repeats(const probe_plan *plan, const struct plan_options *options)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; plan->sites->len > 1 && i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		bool is_inlined_entry = site->role == ROLE_ENTRY && site->inlined->len;
		if (site->condition.reg || site->is_shared ||
		    (site->role != ROLE_INSIDE && !(is_inlined_entry && options->conditions)))
			continue;
		char *definition = plan_site_identify(site);
		site->condition.repeat = GPOINTER_TO_UINT(g_hash_table_lookup(counts, definition));
		g_hash_table_insert(counts, definition,
				    GUINT_TO_POINTER(site->condition.repeat + 1));
	}
}

static bool check_strict(const probe_plan *plan, GError **error)
{
	const GPtrArray *both[] = { plan->left_out, plan->sites };
	for (size_t list = 0; list < G_N_ELEMENTS(both); list++) {
		for (guint i = 0; i < both[list]->len; i++) {
			const struct plan_site *site = both[list]->pdata[i];
			if (site->omissions->len)
				return refuse_omission(site, omission_at(site, 0), error) ||
				       error_hint(error, "Without --strict, it would be left out.");
		}
	}
	return true;
}

/* Inlined copies with no code between them can come to one definition, which the kernel takes once.
 */
static void drop_repeats(probe_plan *plan)
{
	g_autofree char *example = NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < plan->sites->len && plan->sites->len > 1;) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (g_hash_table_add(seen, plan_site_identify(site))) {
			i++;
			continue;
		}
		if (!example && site->inlined->len)
			example = plan_site_describe(site);
		g_ptr_array_remove_index(plan->sites, i);
	}
	if (example)
		probe_plan_note(
			plan,
			"Inlined calls that were merged, as those of %s, give one hit between them. A temporary probe counts each.",
			example);
}

static char *shared_event_name(target *opened, const probe_spec *spec, const GArray *sites)
{
	const struct probe_point *point = &spec->point;
	if (spec->event)
		return g_strdup(spec->event);
	if (point->kind == POINT_ADDRESS)
		return g_strdup_printf("abs_%" PRIx64, point->address);
	if (point->kind == POINT_FUNCTION)
		return point->pattern ? NULL : event_name_of_function(point->function);
	g_autofree char *function =
		point->position == POSITION_LINE
			? site_function_name(opened, &g_array_index(sites, struct site, 0))
			: NULL;
	return function ? event_name_of_function(function) : NULL;
}

static bool plan_point(target *opened, const probe_spec *spec, const struct plan_options *options,
		       probe_plan **plan, GError **error)
{
	if (!options->functions && !pattern_is_narrow_enough(opened, &spec->point, options, error))
		return false;
	struct resolve_options resolving = { options->no_inlines, options->force,
					     options->conditions, options->shared };
	g_autoptr(GArray) sites = options->functions
					  ? callees_resolve(opened, options->functions)
					  : resolve_point(opened, &spec->point, &resolving, error);
	if (!sites || (spec->point.position != POSITION_RETURN &&
		       !sites_are_few_enough(&spec->point, sites->len, options, error)))
		return false;
	g_autofree unsigned *read = g_new0(unsigned, spec->argument_count + 1);
	g_autofree char *event = shared_event_name(opened, spec, sites);
	*plan = probe_plan_new_empty();
	g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func(g_free);
	struct planner planner = { opened, spec, options, *plan, read, event, chains };
	if (spec->point.position == POSITION_RETURN)
		planner_add_returns(&planner, sites);
	for (guint i = 0; spec->point.position != POSITION_RETURN && i < sites->len; i++) {
		planner_add_own_site(&planner, g_array_index(sites, struct site, i));
		if (opened->debug)
			debug_info_shed_pages(opened->debug);
	}
	number_repeats(*plan, options);
	if (!options->backend)
		probe_plan_add_conditions(*plan);
	drop_repeats(*plan);
	const GError *damage = opened->debug ? debug_info_damage(opened->debug) : NULL;
	if (damage)
		probe_plan_note(*plan, "Sites may be missing: %.*s.",
				(int)strcspn(damage->message, "\n"), damage->message);
	if ((!spec->point.pattern && !check_whole(*plan, error)) ||
	    !check_has_sites(*plan, error) || !check_inlined_returns(*plan, error))
		return false;
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (!read[i])
			return refuse_argument(&planner, sites, &spec->arguments[i], error);
	return true;
}

/* A marker's argument that was asked for by name must be read at some site. */
static bool check_marker_arguments(const probe_plan *plan, const probe_spec *spec, GError **error)
{
	const struct plan_site *first = plan->sites->pdata[0];
	for (guint i = 0; i < first->omissions->len; i++) {
		const struct omission *omission = omission_at(first, i);
		if (marker_omission_is_fatal(plan, spec, omission->expression))
			return refuse_omission(first, omission, error);
	}
	return true;
}

bool probe_plan_try(target *opened, const probe_spec *spec, const struct plan_options *options,
		    probe_plan **plan, GError **error)
{
	*plan = NULL;
	if (spec->point.kind == POINT_MARKER) {
		*plan = marker_plan_new(opened, spec, options, error);
		if (!*plan || !check_has_sites(*plan, error) ||
		    !check_marker_arguments(*plan, spec, error))
			return false;
	} else if (!plan_point(opened, spec, options, plan, error)) {
		return false;
	}
	return sites_are_few_enough(&spec->point, (*plan)->sites->len, options, error) &&
	       (!options->strict || check_strict(*plan, error));
}

probe_plan *probe_plan_new(target *opened, const probe_spec *spec,
			   const struct plan_options *options, GError **error)
{
	g_autoptr(probe_plan) plan = NULL;
	return probe_plan_try(opened, spec, options, &plan, error) ? g_steal_pointer(&plan) : NULL;
}
