#include "probe/saved/portable.h"

#include "base/error.h"
#include "probe/plan/existing.h"
#include "probe/saved/plan_json.h"
#include "probe/variables/thread_local.h"
#include "tracefs/tail_event.h"

#define EXPORT_AGAIN "Export it again with this kp, from its debug info."

/* Without its file, a kernel's addresses are those of this boot, which are a secret. */
static void hide_addresses(const probe_plan *plan)
{
	uint64_t base = ((const struct plan_site *)plan->sites->pdata[0])->function_address;
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		site->address -= base;
		site->function_address -= base;
	}
}

probe_plan *portable_plan_new(target *opened, probe_spec *spec, const struct plan_options *options,
			      GError **error)
{
	struct plan_options traced = *options;
	traced.backend = &ablest_backend;
	traced.conditions = traced.follows = traced.enables = traced.entries = true;
	opened->errno_address = target_is_program(opened) && !thread_local_own_errno(opened)
					? expr_symbol(ERRNO_SYMBOL)
					: NULL;
	probe_plan *plan = probe_plan_with_implied(opened, spec, &traced,
						   (struct implied_values){ true, true }, error);
	opened->errno_address = NULL;
	if (!plan)
		return NULL;
	probe_plan_drop_needless_omissions(plan, spec);
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		if (site->can_save_entry)
			site->entry = target_place(opened, site->function_address, NULL);
	}
	if (!opened->image->code)
		hide_addresses(plan);
	return plan;
}

struct fitter {
	struct field_job job;
	failure why;
};

static const expr *bind_errno(const expr *node, void *data)
{
	struct fitter *fitter = data;
	if (node->op != EXPR_SYMBOL)
		return node;
	struct object found;
	target *opened = fitter->job.place->target;
	if (!thread_local_find_errno(opened, &found, &fitter->why))
		return NULL;
	return backend_bind_tree(&fitter->job, opened->errno_address, &fitter->why);
}

/* What is kept at the entry finds libc from the instruction there. */
static const expr *bind_errno_at_entry(const expr *node, void *data)
{
	struct fitter *fitter = data;
	if (node->op != EXPR_AT_ENTRY)
		return node;
	struct fetch_place *own = fitter->job.place, entry = *own;
	entry.address = fitter->job.site->function_address;
	entry.moment = MOMENT_PROBE;
	fitter->job.place = &entry;
	const expr *bound = expr_rewrite(node, bind_errno, fitter);
	fitter->job.place = own;
	return bound;
}

static bool offer(const struct backend *chosen, struct fitter *fitter, struct plan_field *read)
{
	const struct fetch_place *place = fitter->job.place;
	const expr **trees[] = { &read->value, &read->length };
	for (size_t i = 0; target_is_program(place->target) && i < G_N_ELEMENTS(trees); i++) {
		if (!*trees[i] || !expr_has(*trees[i], EXPR_SYMBOL))
			continue;
		*trees[i] = expr_rewrite(*trees[i], bind_errno_at_entry, fitter);
		*trees[i] = *trees[i] ? expr_rewrite(*trees[i], bind_errno, fitter) : NULL;
		if (!*trees[i])
			return false;
	}
	if (plan_field_needs_entry(read) && !chosen->has_entry_values)
		return failure_set(
			&fitter->why, FAILURE_ENTRY_VALUE,
			"is known only from the entry of the call, and only BPF can keep that");
	return chosen->accept(&fitter->job, read, &fitter->why);
}

static void fit_fields(probe_plan *plan, struct plan_site *site, target *opened,
		       const struct backend *chosen)
{
	struct fetch_place place = { opened, opened->arch, site->address,
				     site->def->is_return ? MOMENT_RETURN : MOMENT_PROBE };
	const value_shape *told = NULL;
	for (guint i = 0; i < site->fields->len; i++) {
		struct plan_field *read = plan_site_field(site, i);
		struct fitter fitter = { { &place, site, plan } };
		if (offer(chosen, &fitter, read))
			continue;
		if (!read->field.whole || read->field.whole != told)
			probe_plan_note(plan, "'%s' is unavailable here: it %s.", read->field.name,
					fitter.why.reason);
		told = read->field.whole;
		failure_clear(&fitter.why);
		read->value = expr_nothing();
		read->length = NULL;
	}
}

/* It was made for kp trace, which shows more than a count needs. */
static void drop_unwanted(probe_plan *plan, const struct plan_options *options,
			  struct implied_values wanted)
{
	bool needs_entries = options->entries || probe_plan_has_steps(plan), has_others = false;
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		bool is_entry = site->role == ROLE_PAIRED_ENTRY, drops = false;
		guint kept = 0;
		for (guint k = 0; k < site->fields->len; k++) {
			struct plan_field *read = plan_site_field(site, k), moved = *read;
			if (!read->field.part)
				drops = read->field.is_implied &&
					!(is_entry ? wanted.parameters : wanted.result);
			if (drops)
				continue;
			*read = *plan_site_field(site, kept);
			*plan_site_field(site, kept++) = moved;
		}
		g_array_set_size(site->fields, kept);
		needs_entries |= is_entry && kept;
		has_others |= !is_entry;
	}
	for (guint i = plan->sites->len; !needs_entries && has_others && i--;)
		if (((const struct plan_site *)plan->sites->pdata[i])->role == ROLE_PAIRED_ENTRY)
			g_ptr_array_remove_index(plan->sites, i);
}

/* Definitions cannot pair a return with its entry, so they have an event of their own for that. */
static probe_plan *plan_definitions(const saved_probe *saved, const probe_spec *spec,
				    const target *opened, const struct plan_options *options,
				    GError **error)
{
	g_autoptr(probe_plan) placed = saved_probe_plan(
		saved, target_is_program(opened) ? opened->image->open_path : NULL, error);
	if (!placed)
		return NULL;
	bool is_return = spec->point.position == POSITION_RETURN;
	g_autoptr(GPtrArray) defs = g_ptr_array_new();
	for (guint i = 0; i < placed->sites->len; i++) {
		probe_def *def = ((struct plan_site *)placed->sites->pdata[i])->def;
		if (!is_return || !g_regex_match_simple("__entry(__shared)?(_[0-9]+)?$", def->event,
							G_REGEX_RAW, 0))
			g_ptr_array_add(defs, def);
		else if (options->entries)
			probe_plan_note(placed, "Left out the parameters of '%s'. " EXPORT_AGAIN,
					saved->spec);
	}
	if (!defs->len) {
		error_set(error, ERROR_BAD_DATA, "'%s' has no definition of a return", saved->spec);
		return NULL;
	}
	probe_plan *plan = probe_plan_of_definitions(defs, options->backend, error);
	for (guint i = 0; plan && i < placed->notes->len; i++)
		probe_plan_note(plan, "%s", (const char *)placed->notes->pdata[i]);
	return plan;
}

static probe_plan *read_plan(const saved_probe *saved, const target *opened, GError **error)
{
	const struct arch *arch;
	g_autoptr(probe_plan) plan = plan_from_json(saved->plan, &arch, error);
	if (plan && arch != opened->arch) {
		error_set(error, ERROR_BAD_DATA, "'%s' was resolved for %s, not for %s",
			  saved->spec, arch->name, opened->arch->name);
		return NULL;
	}
	g_autoptr(GPtrArray) places = plan ? probe_plan_list_places(plan) : NULL;
	if (!plan || (target_is_program(opened) &&
		      !saved_probe_place_in(saved, places, opened->image->open_path, error)))
		return NULL;
	return g_steal_pointer(&plan);
}

static bool has_raw_fetch(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind == ARGUMENT_RAW)
			return true;
	return false;
}

static bool check_use(const saved_probe *saved, const probe_spec *spec,
		      const struct plan_options *options, GError **error)
{
	if (!options->backend->computes) {
		error_set(error, ERROR_UNSUPPORTED,
			  "without BPF, a plain count cannot filter an imported probe");
		return error_hint(error, "Add --by comm, or record it with this filter.");
	}
	if (options->raw_at_entry && !saved->plan) {
		error_set(error, ERROR_UNSUPPORTED,
			  "'%s' was exported as definitions alone, which cannot time a call",
			  saved->spec);
		return error_hint(error, EXPORT_AGAIN);
	}
	if (!options->raw_at_entry || !has_raw_fetch(spec))
		return true;
	error_set(error, ERROR_UNSUPPORTED,
		  "'%s' reads its raw fetches at the return, and --latency would at the entry",
		  saved->spec);
	return error_hint(error, "Export it with the parameters by their names.");
}

probe_plan *portable_plan_fit(const saved_probe *saved, const probe_spec *spec, target *opened,
			      const struct plan_options *options, struct implied_values wanted,
			      GError **error)
{
	if (!check_use(saved, spec, options, error))
		return NULL;
	g_autoptr(probe_plan) plan = saved->plan ? read_plan(saved, opened, error) : NULL;
	if (saved->plan && !plan)
		return NULL;
	if (!plan || (!options->follows && probe_plan_has_steps(plan))) {
		probe_plan_free(plan);
		plan = plan_definitions(saved, spec, opened, options, error);
	} else {
		drop_unwanted(plan, options, wanted);
		for (guint i = 0; i < plan->sites->len; i++)
			fit_fields(plan, plan->sites->pdata[i], opened, options->backend);
	}
	for (guint i = 0; plan && i < plan->sites->len; i++)
		((struct plan_site *)plan->sites->pdata[i])->is_imported = true;
	return g_steal_pointer(&plan);
}
