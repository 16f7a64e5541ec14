#include "capture/traced_site.h"

#include "base/error.h"
#include "capture/traced_plan.h"
#include "events/site_condition.h"

static void clear_column(void *data)
{
	g_clear_pointer(&((struct traced_column *)data)->pointers, g_ptr_array_unref);
}

static struct traced_site *new_site(const struct event *event, const struct tracepoint *tracepoint)
{
	struct traced_site *traced = g_new0(struct traced_site, 1);
	traced->event = (struct event *)event;
	traced->tracepoint = tracepoint;
	traced->columns = g_array_new(FALSE, FALSE, sizeof(struct traced_column));
	g_array_set_clear_func(traced->columns, clear_column);
	return traced;
}

void traced_site_free(struct traced_site *traced)
{
	g_array_unref(traced->columns);
	g_free(traced->label);
	g_free(traced);
}

static const struct tracepoint *need_format(tracepoint_set *formats, const struct event *event,
					    GError **error)
{
	const struct tracepoint *known = tracepoint_set_find(formats, event->attr.config);
	return known ? known
		     : tracepoint_set_add(formats, event->tracepoint.group,
					  event->tracepoint.format, error);
}

struct traced_site *traced_site_new_plain(const struct event *event, tracepoint_set *formats,
					  GError **error)
{
	const struct tracepoint *tracepoint =
		event_is_tracepoint(event) ? need_format(formats, event, error) : NULL;
	if (!tracepoint && event_is_tracepoint(event))
		return NULL;
	struct traced_site *traced = new_site(event, tracepoint);
	traced->label = g_strdup(event->name);
	for (unsigned i = 0; tracepoint && i < tracepoint->field_count; i++)
		if (i >= tracepoint->common_count &&
		    !g_str_has_prefix(tracepoint->fields[i].name, "__probe_"))
			g_array_append_val(traced->columns,
					   (struct traced_column){ &tracepoint->fields[i] });
	return traced;
}

bool traced_site_is_entry(const struct traced_site *traced)
{
	return traced->site && traced->site->role == ROLE_PAIRED_ENTRY;
}

bool traced_site_is_return(const struct traced_site *traced)
{
	return traced->site && plan_site_ends_call(traced->site);
}

bool traced_site_is_helper(const struct traced_site *traced)
{
	return traced_site_is_entry(traced) ||
	       (traced->site && call_step_is_silent(traced->site->step));
}

/* As the user would name the place. */
static char *name_site(const probe_spec *spec, const struct plan_site *site)
{
	const char *function = site->function ? site->function : site->symbol;
	const struct probe_point *point = &spec->point;
	/* Not an alias such as __libc_write. A qualified name tells several matches apart. */
	if (function && point->kind == POINT_FUNCTION && !point->pattern &&
	    !strpbrk(function, ":.<"))
		function = point->function;
	if (point->kind == POINT_MARKER)
		return g_strconcat(site->def->group, ":",
				   spec->event ? spec->event : site->def->event, NULL);
	if (spec->event || !function)
		return g_strdup(spec->event ? spec->event : site->def->event);
	if (point->position == POSITION_RETURN)
		return g_strconcat(function, "%return", NULL);
	if (point->kind == POINT_FUNCTION && point->position == POSITION_ENTRY)
		return g_strdup(function);
	if (point->kind == POINT_FUNCTION && point->position != POSITION_OFFSET &&
	    site->relative_line >= 0)
		return g_strdup_printf("%s:%d", function, site->relative_line);
	if (point->position != POSITION_OFFSET && point->kind != POINT_ADDRESS && site->path) {
		g_autofree char *file = g_path_get_basename(site->path);
		return g_strdup_printf("%s:%u", file, site->line);
	}
	return g_strdup_printf("%s+%" G_GUINT64_FORMAT, site->symbol ? site->symbol : function,
			       site->symbol_offset);
}

static char *label_site(const probe_spec *spec, const struct plan_site *site)
{
	g_autofree char *name = name_site(spec, site);
	return g_strconcat(name, site->is_shared ? SHARED_MARK : "", NULL);
}

/* NULL for a field that the event's format hides. */
static const struct trace_field *argument_field(const struct traced_site *traced, guint index)
{
	const char *name = probe_def_argument(traced->site->def, index)->name;
	g_autofree char *numbered = name ? NULL : g_strdup_printf("arg%u", index + 1);
	return tracepoint_field(traced->tracepoint, name ? name : numbered);
}

static bool has_all_fields(const struct traced_site *traced)
{
	const probe_def *def = traced->site->def;
	for (guint i = 0; i < def->arguments->len; i++)
		if (!argument_field(traced, i) &&
		    !site_condition_is_field(probe_def_argument(def, i)->name))
			return false;
	return true;
}

static bool is_hidden(const struct fetch_argument *argument)
{
	return argument->name && g_str_has_prefix(argument->name, HIDDEN_PREFIX);
}

static GPtrArray *find_pointers(const struct traced_site *traced,
				const struct fetch_argument *argument)
{
	const probe_def *def = traced->site->def;
	g_autoptr(GPtrArray) fetches = traced_plan_list_pointers(argument);
	GPtrArray *fields = g_ptr_array_new();
	for (guint i = 0; i < def->arguments->len; i++) {
		const struct fetch_argument *other = probe_def_argument(def, i);
		if (is_hidden(other) && argument_field(traced, i) &&
		    g_ptr_array_find_with_equal_func(fetches, other->fetch, g_str_equal, NULL))
			g_ptr_array_add(fields, (void *)argument_field(traced, i));
	}
	return fields;
}

static void add_columns(struct traced_site *traced, bool all_results)
{
	const struct plan_site *site = traced->site;
	for (guint i = 0; i < site->def->arguments->len; i++) {
		const struct fetch_argument *argument = probe_def_argument(site->def, i);
		if (is_hidden(argument))
			continue;
		struct traced_column column = {
			.field = argument_field(traced, i),
			.meaning = &g_array_index(site->arguments, struct plan_argument, i),
			.pointers = find_pointers(traced, argument),
			.in_program = site->def->kind == PROBE_USER,
		};
		column.errno_rule = traced_errno_rule(column.field->name, column.meaning,
						      column.in_program, all_results);
		g_array_append_val(traced->columns, column);
	}
}

static const struct event *find_event(const GPtrArray *events, const probe_def *def)
{
	for (guint i = 0;; i++) {
		const struct event *event = events->pdata[i];
		if (g_str_equal(event->tracepoint.group, def->group) &&
		    g_str_equal(event->tracepoint.name, def->event))
			return event;
	}
}

static struct traced_site *new_planned(const struct traced_probe *probe,
				       const struct plan_site *site, tracepoint_set *formats,
				       GError **error)
{
	const struct event *event = find_event(probe->events, site->def);
	const struct tracepoint *tracepoint = need_format(formats, event, error);
	if (!tracepoint)
		return NULL;
	struct traced_site *traced = new_site(event, tracepoint);
	traced->site = site;
	if (!has_all_fields(traced)) {
		traced_site_free(traced);
		error_set(error, ERROR_BAD_DATA, "the kernel's format of %s lacks arguments",
			  event->name);
		return NULL;
	}
	traced->label = label_site(probe->spec, site);
	traced->frame = tracepoint_field(tracepoint, HIDDEN_FRAME);
	traced->goroutine = tracepoint_field(tracepoint, HIDDEN_GOROUTINE);
	traced->stack_end = tracepoint_field(tracepoint, HIDDEN_STACK_END);
	traced->popped = site->role == ROLE_RETURN ? probe->opened->arch->stack_arguments_offset
						   : site->stack_shift;
	/* A call may begin on a CPU that is not watched. */
	traced->event->is_helper = traced_site_is_helper(traced);
	return traced;
}

static void link_entries(const GPtrArray *sites)
{
	for (guint i = 0; i < sites->len; i++) {
		struct traced_site *traced = sites->pdata[i];
		for (guint j = 0; traced_site_is_return(traced) && j < sites->len; j++) {
			struct traced_site *other = sites->pdata[j];
			if (!traced_site_is_entry(other) ||
			    other->site->function_address != traced->site->function_address)
				continue;
			other->can_miss_return = traced->site->role != ROLE_RETURN;
			other->needs_uretprobe = traced->site->role == ROLE_RETURN &&
						 traced->site->def->kind == PROBE_USER;
			if (other->columns->len)
				traced->entry = other;
		}
	}
}

static const struct traced_column *find_expression(const GPtrArray *sites, const char *expression)
{
	for (guint i = 0; i < sites->len; i++) {
		const GArray *columns = ((const struct traced_site *)sites->pdata[i])->columns;
		for (guint j = 0; j < columns->len; j++) {
			const struct traced_column *column =
				&g_array_index(columns, struct traced_column, j);
			if (!g_strcmp0(column->meaning->expression, expression))
				return column;
		}
	}
	return NULL;
}

static void add_unavailable(struct traced_site *traced, const GPtrArray *sites)
{
	const GArray *omissions = traced->site->omissions;
	for (guint i = 0; traced->site->role != ROLE_TAIL_CALL && i < omissions->len; i++) {
		const char *expression = g_array_index(omissions, struct omission, i).expression;
		const struct traced_column *other =
			expression ? find_expression(sites, expression) : NULL;
		if (!other)
			continue;
		struct traced_column column = *other;
		column.pointers = NULL;
		column.is_unavailable = true;
		g_array_append_val(traced->columns, column);
	}
}

GPtrArray *traced_sites_new(const struct traced_probe *probe, tracepoint_set *formats,
			    bool all_results, GError **error)
{
	g_autoptr(GPtrArray) sites =
		g_ptr_array_new_with_free_func((GDestroyNotify)traced_site_free);
	for (guint i = 0; i < probe->plan->sites->len; i++) {
		struct traced_site *traced =
			new_planned(probe, probe->plan->sites->pdata[i], formats, error);
		if (!traced)
			return NULL;
		add_columns(traced, all_results);
		g_ptr_array_add(sites, traced);
	}
	link_entries(sites);
	for (guint i = 0; i < sites->len; i++)
		add_unavailable(sites->pdata[i], sites);
	return g_steal_pointer(&sites);
}
