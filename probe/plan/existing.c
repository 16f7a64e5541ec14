#include "probe/plan/existing.h"

#include "base/error.h"
#include "events/site_condition.h"
#include "perfdata/tracepoint.h"
#include "probe/plan/raw_field.h"
#include "tracefs/tail_event.h"

enum {
	LOCATOR_BYTES = 4
};

/* The kernel shows it without its sign, but kp has noted that it has one. */
static void restore_sign(struct plan_field *bitfield)
{
	struct value_type *type = &bitfield->field.type;
	type->is_signed = true;
	bitfield->value = expr_extend(bitfield->value, type->bits, true);
}

static bool add_argument(const struct backend *chosen, struct plan_site *site,
			 const struct fetch_argument *argument, GError **error)
{
	struct fetch_place place = { .arch = arch_of_host(),
				     .address = site->address,
				     .moment =
					     site->def->is_return ? MOMENT_RETURN : MOMENT_PROBE };
	struct fetch_type type = { 0 };
	if (argument->type && !fetch_type_parse(argument->type, &type, error))
		return false;
	g_auto(owned_plan_field) made = { 0 };
	field_of_fetch(&place, site->def, argument->fetch, type, &made);
	made.field.name = g_strdup(argument->name);
	made.field.expression = g_strdup(argument->fetch);
	made.argument = site->fields->len;
	if (argument->lost_sign && made.value)
		restore_sign(&made);
	g_auto(failure) why = { 0 };
	if (!chosen->accept(&(struct field_job){ &place, site }, &made, &why))
		return error_set(error, ERROR_UNSUPPORTED, "'%s' %s", argument->fetch, why.reason);
	g_array_append_val(site->fields, made);
	made = (struct plan_field){ 0 };
	return true;
}

probe_plan *probe_plan_of_definitions(const GPtrArray *defs, const struct backend *chosen,
				      GError **error)
{
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		g_autofree char *returns = return_event_of_tail(def->event);
		enum site_role role = returns ? ROLE_TAIL_CALL : ROLE_INSIDE;
		struct plan_site *site =
			plan_site_new(probe_def_copy(def), def->is_return ? ROLE_RETURN : role,
				      def->place.offset);
		plan_site_drop_arguments(site);
		probe_plan_add(plan, site);
		site->condition = site_condition_of(def);
		site->condition.reg = g_intern_string(site->condition.reg);
		for (guint k = 0; k < def->arguments->len; k++) {
			const struct fetch_argument *argument = probe_def_argument(def, k);
			if (!site_condition_is_field(argument->name) &&
			    !add_argument(chosen, site, argument, error))
				return NULL;
		}
	}
	return g_steal_pointer(&plan);
}

/* The number, or where the string or array starts. */
static const expr *find_in_record(const struct trace_field *stored)
{
	const expr *record = expr_leaf(EXPR_INPUT, INPUT_RECORD);
	const expr *at = expr_offset(record, stored->offset);
	if (stored->is_dynamic)
		return expr_binary(EXPR_ADD,
				   stored->is_relative ? expr_offset(at, LOCATOR_BYTES) : record,
				   expr_load(at, sizeof(uint16_t), SPACE_KERNEL));
	if (stored->is_array || trace_field_is_text(stored))
		return at;
	return expr_extend(expr_load(at, stored->size, SPACE_KERNEL), stored->value.bits,
			   stored->value.is_signed);
}

probe_plan *probe_plan_of_tracepoint(const struct event *event, GError **error)
{
	g_autoptr(tracepoint_set) formats = tracepoint_set_new();
	const struct tracepoint *format = tracepoint_set_add(formats, event->tracepoint.group,
							     event->tracepoint.format, error);
	if (!format)
		return NULL;
	struct plan_site *site = plan_site_new(NULL, ROLE_INSIDE, 0);
	for (unsigned i = format->common_count; i < format->field_count; i++) {
		const struct trace_field *stored = &format->fields[i];
		struct plan_field made = {
			.field = { .name = g_strdup(stored->name),
				   .type = stored->value,
				   .count = stored->is_array },
			.is_member = true,
			.argument = i,
			.value = find_in_record(stored),
		};
		/* The events of system calls print every number in hexadecimal. */
		if (made.field.type.kind == VALUE_HEX && !strchr(stored->type, '*') &&
		    g_str_equal(format->group, "syscalls"))
			made.field.type.kind = VALUE_INTEGER;
		g_array_append_val(site->fields, made);
	}
	probe_plan *plan = probe_plan_new_empty();
	g_ptr_array_add(plan->sites, site);
	return plan;
}
