#include "probe/plan/elsewhere.h"

#include "base/error.h"
#include "dwarf/sites/entry_sites.h"
#include "dwarf/sites/line_sites.h"
#include "probe/plan/arguments.h"
#include "probe/resolve/resolve.h"
#include "probe/resolve/source_text.h"

bool argument_is_readable(target *opened, const struct site *site,
			  const struct probe_argument *argument, failure *why)
{
	static const struct plan_options options;
	probe_def *def = target_place(opened, site_place(site), NULL);
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	struct plan_site *planned = plan_site_new(
		def ? def : probe_def_new(target_is_program(opened) ? PROBE_USER : PROBE_KERNEL),
		ROLE_INSIDE, site_place(site));
	probe_plan_add(plan, planned);
	struct argument_job job = { opened, &options, plan, { planned, site }, .is_trial = true };
	probe_spec spec = { .arguments = (struct probe_argument *)argument, .argument_count = 1 };
	unsigned read = 0;
	arguments_add(&job, &spec, &read);
	if (read)
		return true;
	const struct omission *omission = &g_array_index(planned->omissions, struct omission, 0);
	return failure_set(why, omission->code, "%s", omission->reason);
}

/* Keeps in @telling the first reason that says more than that the variable is not there. */
static bool is_readable_at_line(target *opened, const line_source *source, unsigned line,
				const struct probe_argument *argument, failure *telling)
{
	g_autoptr(GArray) sites = site_array_new();
	struct line_query query = line_query_of(opened, false);
	line_sites_add(&query, source, line, sites);
	for (guint i = 0; i < sites->len; i++) {
		struct site *site = &g_array_index(sites, struct site, i);
		g_auto(failure) why = { 0 };
		site_skip_prologue(opened->debug, site);
		if (argument_is_readable(opened, site, argument, &why))
			return true;
		if (!telling->code &&
		    (g_str_equal(why.code, "computed") || g_str_equal(why.code, "register")))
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

void hint_readable_lines(target *opened, const struct site *site,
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
		       is_readable_at_line(opened, source, all[end], argument, &telling))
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
		error_hint(
			error,
			"It cannot be read at any line of this function. Where it has a value, it %s.",
			telling.reason);
	else if (argument->kind == ARGUMENT_VARIABLE)
		error_hint(error, "It cannot be read at any other line of this function.");
}
