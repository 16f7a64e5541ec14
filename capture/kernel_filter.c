#include "capture/kernel_filter.h"

#include "base/error.h"
#include "base/log.h"
#include "perfdata/sample_filter.h"

const char *kernel_filter_name_of_common(const char *name)
{
	static const char *const names[][2] = {
		{ NAME_COMM, "comm" },	       { "COMM", "comm" },
		{ NAME_CPU, "cpu" },	       { "CPU", "cpu" },
		{ NAME_TID, NAME_COMMON_PID }, { NAME_COMMON_PID, NAME_COMMON_PID },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (g_str_equal(names[i][0], name))
			return names[i][1];
	return NULL;
}

static const struct plan_field *find_source(const struct plan_site *site, const char *name)
{
	for (guint i = 0; site && i < site->fields->len; i++)
		if (!g_strcmp0(plan_site_field(site, i)->field.name, name))
			return plan_site_field(site, i);
	return NULL;
}

static struct kernel_field describe_field(const struct tracepoint *format, const GArray *fields,
					  guint index, const struct plan_site *site)
{
	struct field *listed = &g_array_index(fields, struct field, index);
	struct kernel_field described = { listed->name, listed->type.bits, listed->type.is_signed };
	if (index >= format->field_count && listed->name)
		described.name = kernel_filter_name_of_common(listed->name);
	const struct plan_field *source = find_source(site, listed->name);
	if (!source)
		return described;
	value_type_clear(&listed->type);
	listed->type = value_type_copy(&source->field.type);
	listed->type.errno_rule = errno_rule_of((struct errno_clues){
		source->field.name, source->type_name, source->is_result, source->is_pointer,
		.in_program = site->def->kind == PROBE_USER });
	/* The kernel cuts a bitfield out without its sign. */
	if (source->field.type.is_signed && !described.is_signed)
		described.name = NULL;
	return described;
}

static bool is_known(const predicate *parsed, const GArray *fields)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < fields->len; i++)
		if (g_array_index(fields, struct field, i).name)
			g_ptr_array_add(names, g_array_index(fields, struct field, i).name);
	return predicate_check_names(parsed, names, "", NULL);
}

/* It has more than kp knows of, such as a `char *` that it follows, or a symbol that it names. */
static bool suits_kernel(const predicate *parsed, const GArray *fields)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(parsed);
	for (guint i = 0; i < tests->len; i++) {
		const predicate *test = tests->pdata[i];
		for (guint k = 0; test->is_quoted && k < fields->len; k++) {
			const struct field *tested = &g_array_index(fields, struct field, k);
			if (!g_strcmp0(tested->name, test->name) && tested->type.kind == VALUE_HEX)
				return true;
		}
	}
	return false;
}

bool kernel_filter_apply(struct event *event, const char *text, const predicate *parsed,
			 const struct plan_site *site, GError **error)
{
	if (!event_is_tracepoint(event)) {
		error_set(error, ERROR_USAGE, "'%s' has no fields to filter on", event->name);
		return error_hint(error, "Put --filter after a tracepoint or a probe.");
	}
	g_autoptr(tracepoint_set) formats = tracepoint_set_new();
	const struct tracepoint *format = tracepoint_set_add(formats, event->tracepoint.group,
							     event->tracepoint.format, NULL);
	g_autoptr(GArray) fields = tracepoint_list_fields(format);
	/* The kernel then takes it, or its refusal is explained when the event is opened. */
	if (!format || !parsed || !is_known(parsed, fields) || suits_kernel(parsed, fields)) {
		filter_narrow(&event->filter, text);
		return true;
	}
	g_autofree struct kernel_field *described = g_new(struct kernel_field, fields->len);
	for (guint i = 0; i < fields->len; i++)
		described[i] = describe_field(format, fields, i, site);
	g_autoptr(predicate) bound = predicate_bind(parsed, fields, error);
	if (!bound)
		return false;
	g_autofree char *printed = predicate_print(bound, described);
	if (!printed) {
		error_set(error, ERROR_UNSUPPORTED,
			  "the kernel cannot apply the filter '%.200s' to %s", text, event->name);
		return error_hint(
			error, "Record the event, and give the filter to kp report or kp script.");
	}
	log_verbose("the kernel filters %s by %s", event->name, printed);
	filter_narrow(&event->filter, printed);
	return true;
}
