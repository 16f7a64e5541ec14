#include "probe/plan/plan.h"

#include <inttypes.h>

#include "base/text.h"
#include "events/site_condition.h"

static void clear_call(void *data)
{
	struct inlined_call *call = data;
	g_free(call->caller);
	g_free(call->path);
}

static void clear_omission(void *data)
{
	struct omission *omission = data;
	g_free(omission->expression);
	g_free(omission->reason);
	g_free(omission->hint);
	formula_clear(&omission->formula);
}

static GArray *array_of(guint size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, TRUE, size);
	g_array_set_clear_func(array, clear);
	return array;
}

struct plan_site *plan_site_new(probe_def *def, enum site_role role, uint64_t address)
{
	struct plan_site *site = g_new(struct plan_site, 1);
	*site = (struct plan_site){
		def, role, address, address, .view = UINT32_MAX, .relative_line = -1
	};
	site->inlined = array_of(sizeof(struct inlined_call), clear_call);
	site->fields = array_of(sizeof(struct plan_field), (GDestroyNotify)plan_field_clear);
	site->omissions = array_of(sizeof(struct omission), clear_omission);
	return site;
}

void plan_site_free(struct plan_site *site)
{
	if (!site)
		return;
	g_clear_pointer(&site->def, probe_def_free);
	g_clear_pointer(&site->entry, probe_def_free);
	g_free(site->function);
	g_free(site->symbol);
	g_free(site->callee);
	g_free(site->path);
	g_array_unref(site->inlined);
	g_array_unref(site->fields);
	g_array_unref(site->omissions);
	g_free(site);
}

struct omission *plan_site_omit(struct plan_site *site, const char *expression,
				enum failure_code code, const char *reason)
{
	struct omission omission = { g_strdup(expression), code, g_strdup(reason) };
	g_array_append_val(site->omissions, omission);
	return &g_array_index(site->omissions, struct omission, site->omissions->len - 1);
}

bool plan_site_ends_call(const struct plan_site *site)
{
	return site->role == ROLE_RETURN || site->role == ROLE_RETURN_INSTRUCTION ||
	       site->role == ROLE_TAIL_CALL;
}

char *plan_site_identify(const struct plan_site *site)
{
	g_autofree char *definition = probe_def_format(site->def);
	GString *text = g_string_new(definition);
	if (site->def->arguments->len)
		return g_string_free(text, FALSE);
	const struct condition *condition = &site->condition;
	g_string_append_printf(text, " %s %u %u %d %u %u %d", condition->reg ? condition->reg : "",
			       condition->test, condition->repeat, site->step, site->chain,
			       site->copy, site->copy && site->role == ROLE_PAIRED_ENTRY);
	for (guint i = 0; i < site->fields->len; i++) {
		const struct plan_field *read = plan_site_field(site, i);
		g_string_append_printf(text, " %s=%p,%p%s", read->field.name,
				       (const void *)read->value, (const void *)read->length,
				       read->fetch ? read->fetch : "");
	}
	return g_string_free(text, FALSE);
}

void plan_site_drop_arguments(struct plan_site *site)
{
	g_array_set_size(site->def->arguments, 0);
	g_array_set_size(site->fields, 0);
}

char *plan_site_describe(const struct plan_site *site)
{
	GString *text = g_string_new(NULL);
	if (site->function && site->relative_line > 0)
		g_string_printf(text, "%s:%d", site->function, site->relative_line);
	else if (site->function &&
		 (site->relative_line == 0 || site->address == site->function_address))
		g_string_assign(text, site->function);
	else if (site->symbol)
		g_string_printf(text, "%s+%" PRIu64, site->symbol, site->symbol_offset);
	else
		g_string_printf(text, "0x%" PRIx64, site->address);
	if (site->inlined->len && site->symbol)
		g_string_append_printf(text, " in %s", site->symbol);
	if (site->path) {
		g_autofree char *file = g_path_get_basename(site->path);
		g_string_append_printf(text, " (%s:%u)", file, site->line);
	}
	return g_string_free(text, FALSE);
}

probe_plan *probe_plan_new_empty(void)
{
	probe_plan *plan = g_new0(probe_plan, 1);
	plan->sites = g_ptr_array_new_with_free_func((GDestroyNotify)plan_site_free);
	plan->left_out = g_ptr_array_new_with_free_func((GDestroyNotify)plan_site_free);
	plan->notes = g_ptr_array_new_with_free_func(g_free);
	return plan;
}

void probe_plan_free(probe_plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->sites);
	g_ptr_array_unref(plan->left_out);
	g_ptr_array_unref(plan->notes);
	g_clear_pointer(&plan->enabler, probe_def_free);
	g_free(plan);
}

void probe_plan_note(probe_plan *plan, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *note = g_strdup_vprintf(format, args);
	va_end(args);
	if (!g_ptr_array_find_with_equal_func(plan->notes, note, g_str_equal, NULL))
		g_ptr_array_add(plan->notes, g_steal_pointer(&note));
}

void probe_plan_add(probe_plan *plan, struct plan_site *site)
{
	g_ptr_array_add(site->def ? plan->sites : plan->left_out, site);
}

void probe_plan_append_defs(const probe_plan *plan, GPtrArray *defs)
{
	for (guint i = 0; i < plan->sites->len; i++)
		g_ptr_array_add(
			defs,
			probe_def_copy(((const struct plan_site *)plan->sites->pdata[i])->def));
}

GPtrArray *probe_plan_list_places(const probe_plan *plan)
{
	GPtrArray *places = g_ptr_array_new();
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		g_ptr_array_add(places, site->def);
		if (site->entry)
			g_ptr_array_add(places, site->entry);
	}
	if (plan->enabler)
		g_ptr_array_add(places, plan->enabler);
	return places;
}

/* All the sites of an event need them if one does. */
void probe_plan_add_conditions(const probe_plan *plan)
{
	g_autoptr(GHashTable) events = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (site->condition.reg || site->condition.repeat)
			g_hash_table_add(events, site->def->event);
	}
	for (guint i = 0; i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (g_hash_table_contains(events, site->def->event))
			site_condition_add(site->def, &site->condition);
	}
}

bool probe_plan_has_steps(const probe_plan *plan)
{
	for (guint i = 0; i < plan->sites->len; i++)
		if (((const struct plan_site *)plan->sites->pdata[i])->step ||
		    ((const struct plan_site *)plan->sites->pdata[i])->copy)
			return true;
	return false;
}
