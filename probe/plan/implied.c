#include "probe/plan/implied.h"

#include "probe/plan/backend.h"

static bool has_result(const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind == ARGUMENT_RETVAL)
			return true;
	return false;
}

/* NULL if one of them cannot be read. */
static probe_plan *plan_with(target *opened, probe_spec *spec, const struct plan_options *options,
			     struct implied_values added)
{
	unsigned count = spec->argument_count;
	if (added.parameters)
		probe_spec_add_argument(spec, ARGUMENT_PARAMS)->is_implied = true;
	if (added.result)
		probe_spec_add_argument(spec, ARGUMENT_RETVAL)->is_implied = !added.untyped_result;
	g_autoptr(GError) ignored = NULL;
	probe_plan *plan = probe_plan_new(opened, spec, options, &ignored);
	probe_spec_truncate(spec, count);
	return plan;
}

probe_plan *probe_plan_with_implied(target *opened, probe_spec *spec,
				    const struct plan_options *options,
				    struct implied_values wanted, GError **error)
{
	bool is_return = spec->point.position == POSITION_RETURN;
	wanted.result &= is_return && !has_result(spec);
	wanted.parameters &= is_return && options->backend->computes && !spec->argument_count;
	probe_plan *plan = wanted.result ? plan_with(opened, spec, options, wanted) : NULL;
	if (!plan && wanted.result && wanted.parameters)
		plan = plan_with(opened, spec, options,
				 (struct implied_values){ false, true, wanted.untyped_result });
	if (!plan && wanted.parameters)
		plan = plan_with(opened, spec, options,
				 (struct implied_values){ .parameters = true });
	return plan ? plan : probe_plan_new(opened, spec, options, error);
}

void probe_plan_drop_needless_omissions(const probe_plan *plan, const probe_spec *spec)
{
	for (guint i = 0; spec->point.pattern && !spec->argument_count && i < plan->sites->len; i++)
		g_array_set_size(((struct plan_site *)plan->sites->pdata[i])->omissions, 0);
}
