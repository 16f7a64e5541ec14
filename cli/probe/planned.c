#include "cli/probe/planned.h"

void planned_clear(struct planned_item *planned)
{
	g_free(planned->text);
	g_clear_pointer(&planned->spec, probe_spec_free);
	saved_probe_free(planned->saved);
	probe_plan_free(planned->plan);
	if (!planned->is_only_portable)
		probe_plan_free(planned->portable);
	g_clear_error(&planned->error);
}

GArray *planned_new(void)
{
	GArray *all = g_array_new(FALSE, TRUE, sizeof(struct planned_item));
	g_array_set_clear_func(all, (GDestroyNotify)planned_clear);
	return all;
}

struct planned_item *planned_add_saved(GArray *all, const saved_probe *saved, const char *program,
				       GError **error)
{
	probe_plan *plan = saved_probe_plan(saved, program, error);
	if (!plan)
		return NULL;
	struct planned_item planned = { g_strdup(saved->spec), .saved = saved_probe_copy(saved),
					.plan = plan };
	g_clear_pointer(&planned.saved->plan, json_object_put);
	if (program)
		saved_probe_move(planned.saved, program);
	g_array_append_val(all, planned);
	return &g_array_index(all, struct planned_item, all->len - 1);
}

GPtrArray *planned_as_saved(const GArray *all, bool for_export, GError **error)
{
	g_autoptr(GPtrArray) probes = saved_probe_array_new();
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		if (planned->error)
			continue;
		saved_probe *saved =
			planned->saved ? saved_probe_copy(planned->saved)
				       : saved_probe_from_plan(
						 planned->opened->image, planned->spec,
						 planned->is_only_portable ? NULL : planned->plan,
						 for_export ? planned->portable : NULL, error);
		if (!saved)
			return NULL;
		g_ptr_array_add(probes, saved);
	}
	return g_steal_pointer(&probes);
}
