#include "probe/plan/elsewhere.h"

#include "base/error.h"
#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/line_sites.h"
#include "probe/plan/arguments.h"
#include "probe/plan/sites.h"
#include "probe/resolve/resolve.h"
#include "probe/resolve/source_text.h"

static const struct omission *first_omission(const struct plan_site *planned)
{
	return &g_array_index(planned->omissions, struct omission, 0);
}

static bool try_argument(struct plan_options options, const visible *scope,
			 const struct probe_argument *argument, failure *why)
{
	target *opened = scope->walker.target;
	const struct site *site = scope->walker.site;
	probe_def *def = target_place(opened, site_place(site), NULL);
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	struct plan_site *planned = plan_site_at(opened, site, ROLE_INSIDE);
	planned->def =
		def ? def : probe_def_new(target_is_program(opened) ? PROBE_USER : PROBE_KERNEL);
	probe_plan_add(plan, planned);
	struct argument_job job = { opened,	      &options,	     plan, { planned, site },
				    .is_trial = true, .scope = scope };
	/* A result is tried at the function's entry, which stands in for its returns. */
	if (argument->kind == ARGUMENT_RETVAL) {
		job.is_return = planned->def->is_return = true;
		planned->role = ROLE_RETURN;
		job.main.moment = MOMENT_RETURN;
		job.entry = job.main;
	}
	probe_spec spec = { .arguments = (struct probe_argument *)argument, .argument_count = 1 };
	unsigned read = 0;
	arguments_add(&job, &spec, &read);
	/* Whether the entry can be probed takes long to find out, and seldom matters. */
	if (!read && first_omission(planned)->code == FAILURE_ENTRY_VALUE &&
	    site_can_save_entry(opened, site, planned, &options)) {
		planned->can_save_entry = true;
		g_array_set_size(planned->omissions, 0);
		arguments_add(&job, &spec, &read);
	}
	if (read)
		return true;
	failure_set(why, first_omission(planned)->code, "%s", first_omission(planned)->reason);
	why->is_traceable = first_omission(planned)->is_traceable;
	return false;
}

/* By @chosen, or by a plain definition if that is NULL. One part of a whole value is enough. */
static bool is_readable_by(const struct backend *chosen, const visible *scope,
			   const struct probe_argument *argument, failure *why)
{
	g_auto(failure) ignored = { 0 };
	struct plan_options shallow = { .backend = chosen,
					.limits = { .depth = 1, .elements = 1 } };
	return (chosen && try_argument(shallow, scope, argument, &ignored)) ||
	       try_argument((struct plan_options){ .backend = chosen }, scope, argument, why);
}

bool argument_is_readable(const visible *scope, const struct probe_argument *argument, failure *why)
{
	return is_readable_by(NULL, scope, argument, why);
}

bool argument_is_traceable(const visible *scope, const struct probe_argument *argument)
{
	g_auto(failure) why = { 0 };
	return is_readable_by(&ablest_backend, scope, argument, &why);
}

/* Keeps in @telling the first reason that says more than that the variable is not there. */
static bool is_readable_at_line(const struct backend *chosen, target *opened,
				const line_source *source, unsigned line,
				const struct probe_argument *argument, failure *telling)
{
	g_autoptr(GArray) sites = site_array_new();
	struct line_query query = line_query_of(opened, false);
	line_sites_add(&query, source, line, sites);
	for (guint i = 0; i < sites->len; i++) {
		struct site *site = &g_array_index(sites, struct site, i);
		g_auto(failure) why = { 0 };
		site_skip_prologue(opened->debug, site);
		g_auto(visible) scope = { 0 };
		visible_init(&scope, opened, site);
		if (is_readable_by(chosen, &scope, argument, &why))
			return true;
		if (!telling->code &&
		    (why.code == FAILURE_COMPUTED || why.code == FAILURE_REGISTER))
			failure_set(telling, why.code, "%s", why.reason);
	}
	return false;
}

static void append_run(GString *text, unsigned first, unsigned last)
{
	g_string_append_printf(text, "%s%u", text->len ? ", " : "", first);
	if (last > first)
		g_string_append_printf(text, "-%u", last);
}

void hint_readable_lines(const struct backend *chosen, target *opened, const struct site *site,
			 const struct probe_argument *argument, GError **error)
{
	enum {
		LINES_TRIED_MOST = 500
	};
	struct site entry;
	if (!site->frame.unit ||
	    !site_at_entry(opened->debug, &site->function, &site->frame, &entry))
		return;
	g_autoptr(GArray) instances = site_array_new();
	g_autoptr(GPtrArray) sources =
		line_sources_of_functions(g_array_append_val(instances, entry));
	if (!sources->len)
		return;
	const line_source *source = sources->pdata[0];
	struct line_query query = line_query_of(opened, false);
	g_autoptr(GArray) lines = line_source_lines(&query, source, source->declared, G_MAXINT,
						    &(struct line_filter){ 0 });
	g_autoptr(GString) text = g_string_new(NULL);
	g_auto(failure) telling = { 0 };
	const unsigned *all = (const void *)lines->data;
	guint count = MIN(lines->len, LINES_TRIED_MOST);
	for (guint start = 0, end = 0; start < count; start = ++end) {
		while (end < count &&
		       is_readable_at_line(chosen, opened, source, all[end], argument, &telling))
			end++;
		if (end > start)
			append_run(text, all[start] - source->declared,
				   all[end - 1] - source->declared);
	}
	g_autofree char *function = site_function_name(opened, site);
	if (text->len && function)
		error_hint(error, "It can be read at line%s %s of %s. See also: -V %s --range",
			   strpbrk(text->str, ",-") ? "s" : "", text->str, function, function);
	else if (telling.code)
		error_hint(error, "%s at any line of this function. Where it has a value, it %s.",
			   chosen ? "It cannot be read" : "kp probe cannot read it",
			   telling.reason);
	else if (argument->kind == ARGUMENT_VARIABLE)
		error_hint(error, "%s at any other line of this function.",
			   chosen ? "It cannot be read" : "kp probe cannot read it");
}
