#include "probe/plan/hazards.h"

#include "base/glob.h"
#include "base/text.h"

enum {
	MAX_NAMES_SHOWN = 3
};

/*
 * A BPF program is entered and left through these, or they run where RCU is not watching, or under
 * the locks that a program's maps take. Attached in bulk, they have hung and crashed kernels.
 */
static const char *const hazards[] = {
	"migrate_enable",
	"migrate_disable",
	"rcu_*",
	"__rcu_read_*",
	"bpf_spin_*",
	"__bpf_prog_enter*",
	"__bpf_prog_exit*",
	"__bpf_tramp_*",
	"bpf_dispatcher_*",
	"preempt_count_add",
	"preempt_count_sub",
	"_raw_spin_*",
	"*queued_spin_lock_slowpath",
	"arch_cpu_idle*",
	"default_idle*",
	"do_idle",
	"cpu_idle_*",
	"cpuidle_enter*",
	"intel_idle*",
	"acpi_idle_*",
	"mwait_idle*",
	"poll_idle",
};

bool function_is_hazard(const char *symbol)
{
	for (size_t i = 0; symbol && i < G_N_ELEMENTS(hazards); i++)
		if (glob_match(hazards[i], symbol))
			return true;
	return false;
}

void probe_plan_drop_hazards(probe_plan *plan)
{
	bool has_hazard = false, has_other = false;
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		has_hazard |= function_is_hazard(site->symbol);
		has_other |=
			!function_is_hazard(site->symbol) && !function_is_hazard(site->function);
	}
	if (!has_hazard || !has_other)
		return;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < plan->sites->len;) {
		const char *symbol = ((struct plan_site *)plan->sites->pdata[i])->symbol;
		if (!function_is_hazard(symbol)) {
			i++;
			continue;
		}
		if (!g_ptr_array_find_with_equal_func(names, symbol, g_str_equal, NULL))
			g_ptr_array_add(names, g_strdup(symbol));
		g_ptr_array_remove_index(plan->sites, i);
	}
	g_autofree char *list = text_list(names, MAX_NAMES_SHOWN);
	probe_plan_note(plan, "Left out %u function%s that tracing itself runs through: %s.",
			names->len, text_plural(names->len), list);
}
