#include "capture/tracefs/counted.h"

#include "base/error.h"
#include "capture/kernel_filter.h"
#include "value/linear.h"

static bool is_tested(const GPtrArray *tests, const char *name)
{
	for (guint i = 0; i < tests->len; i++)
		if (!g_strcmp0(((const predicate *)tests->pdata[i])->name, name))
			return true;
	return false;
}

/* Reading costs time, and two long strings would make the kernel drop the hit. */
static void keep_tested_arguments(struct plan_site *site, const GPtrArray *tests)
{
	for (guint i = site->fields->len; i--;) {
		if (is_tested(tests, plan_site_field(site, i)->field.name))
			continue;
		g_array_remove_index(site->fields, i);
		if (i < site->def->arguments->len)
			g_array_remove_index(site->def->arguments, i);
	}
}

/* Sites at one place may have differed only in the arguments that are now gone. */
static void tell_repeats_apart(const probe_plan *plan)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < plan->sites->len; i++) {
		struct plan_site *site = plan->sites->pdata[i];
		if (site->condition.reg)
			continue;
		site->condition.repeat = 0;
		char *identity = plan_site_identify(site);
		site->condition.repeat = GPOINTER_TO_UINT(g_hash_table_lookup(counts, identity));
		g_hash_table_insert(counts, identity, GUINT_TO_POINTER(site->condition.repeat + 1));
	}
}

static bool may_fail(const expr *node, const void *data)
{
	const struct arch *arch = data;
	uint64_t reg;
	return node->op == EXPR_LOAD && node->operands[0]->op != EXPR_LINK_ADDRESS &&
	       !(expr_is_based(node->operands[0], EXPR_REGISTER, &reg, NULL) &&
		 reg == arch->stack_pointer);
}

struct zero_trial {
	const GArray *fields;
	const struct arch *arch;
	bool has_doubt;
};

static struct datum read_zero(void *data, unsigned index)
{
	const GArray *fields = data;
	return (struct datum){ &g_array_index(fields, struct field, index).type };
}

/* The kernel's filter takes a failed read for 0, or for an empty string. */
static bool check_faults(const struct capture_request *request, const struct plan_site *site,
			 GError **error)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(request->parsed);
	for (guint i = 0; i < site->fields->len; i++) {
		const struct plan_field *read = plan_site_field(site, i);
		bool is_text = read->field.type.kind == VALUE_TEXT;
		if (read->value && !is_text &&
		    !expr_any(read->value, may_fail, request->opened->arch))
			continue;
		g_autoptr(GArray) one = g_array_new(FALSE, FALSE, sizeof(struct field));
		g_array_append_val(one, read->field);
		for (guint k = 0; k < tests->len; k++) {
			g_autoptr(predicate) bound = predicate_bind(tests->pdata[k], one, NULL);
			if (!bound ||
			    !predicate_match(bound, &(struct predicate_input){ read_zero, one }))
				continue;
			error_set(error, ERROR_UNSUPPORTED,
				  "without BPF, a failed read of '%s' would pass the filter",
				  read->field.name);
			return error_hint(
				error,
				"Add a key, such as --by comm. kp then sees each hit, and tells the two apart.");
		}
	}
	return true;
}

static const struct plan_site *find_site(const probe_plan *plan, const struct event *event)
{
	for (guint i = 0;; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (g_str_equal(site->def->group, event->tracepoint.group) &&
		    g_str_equal(site->def->event, event->tracepoint.name))
			return site;
	}
}

static bool lacks_tested(const struct plan_site *site, const GPtrArray *tests)
{
	guint own = 0;
	for (guint i = 0; i < tests->len; i++)
		own += !kernel_filter_name_of_common(((const predicate *)tests->pdata[i])->name);
	return own && site->role == ROLE_TAIL_CALL;
}

bool counted_probe_add(struct capture *capture, const struct capture_request *request,
		       GError **error)
{
	probe_plan *plan = request->plan;
	g_autoptr(GPtrArray) tests = predicate_list_tests(request->parsed);
	g_autoptr(GPtrArray) defs = g_ptr_array_new();
	for (guint i = plan->sites->len; i--;) {
		struct plan_site *site = plan->sites->pdata[i];
		keep_tested_arguments(site, tests);
		if (site->role == ROLE_PAIRED_ENTRY)
			g_ptr_array_remove_index(plan->sites, i);
		else if (!check_faults(request, site, error))
			return false;
	}
	tell_repeats_apart(plan);
	probe_plan_add_conditions(plan);
	for (guint i = 0; i < plan->sites->len; i++)
		g_ptr_array_add(defs, ((struct plan_site *)plan->sites->pdata[i])->def);
	guint first = capture->events->len;
	if (!event_namer_apply(capture->namer, plan, request->opened->features.append, error) ||
	    !temporary_probes_add(capture->probes, defs, capture->events, error))
		return false;
	for (guint i = first; i < capture->events->len; i++) {
		struct event *event = capture->events->pdata[i];
		const struct plan_site *site = find_site(plan, event);
		event->is_temporary = true;
		if (lacks_tested(site, tests))
			capture->warn(
				"%s has no result to test, so it counts every call that leaves by a "
				"tail call.",
				event->name);
		else if (request->filter &&
			 !kernel_filter_apply(event, request->filter, request->parsed, site, error))
			return false;
	}
	return true;
}
