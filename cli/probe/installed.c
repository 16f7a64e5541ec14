/* kp probe -l and -d */
#include "probe/list/installed.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe/actions.h"
#include "cli/terminal.h"
#include "events/site_condition.h"
#include "tracefs/identity.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

static const char *const stale_marks[] = {
	[FILE_UNCHANGED] = "",
	[FILE_REWRITTEN] = " [stale: the file was rewritten]",
	[FILE_REPLACED] = " [stale: the file was replaced or removed]",
	[FILE_NEWER] = " [stale: the file has changed]",
	[FILE_UNKNOWN] = "",
};

static const char *target_of(const probe_def *def)
{
	return def->kind == PROBE_USER ? def->place.path : def->place.module;
}

/* Those of @defs that are on the target @name; all of them if it names none. */
static GPtrArray *select_target(const struct probe_request *request, struct target_name name,
				const GPtrArray *defs, GError **error)
{
	struct search search = request->search;
	search.local_only = true;
	g_autoptr(image) found = NULL;
	if (name.name)
		found = name.kind == IMAGE_PROGRAM ? image_find_program(&search, name.name, error)
						   : image_find_module(&search, name.name, error);
	if (name.name && !found) {
		error_hint(error, "Its probes can still be named without -%c.",
			   name.kind == IMAGE_PROGRAM ? 'x' : 'm');
		return NULL;
	}
	GPtrArray *chosen = g_ptr_array_new();
	for (guint i = 0; i < defs->len; i++)
		if (!found || !g_strcmp0(target_of(defs->pdata[i]),
					 found->module ? found->module : found->open_path))
			g_ptr_array_add(chosen, defs->pdata[i]);
	return chosen;
}

char *probe_list_line(const struct plan_site *site)
{
	const probe_def *def = site->def;
	g_autofree char *event = g_strconcat(def->group, ":", def->event, NULL);
	g_autofree char *point = installed_point(site);
	GString *line = g_string_new(NULL);
	g_string_printf(line, "  %-20s (on %s", event, point);
	if (target_of(def))
		g_string_append_printf(line, " in %s", target_of(def));
	for (guint i = 0; i < def->arguments->len; i++) {
		const struct fetch_argument *argument = probe_def_argument(def, i);
		if (site_condition_is_field(argument->name))
			continue;
		g_string_append_printf(line, "%s %s", i ? "" : " with",
				       argument->name ? argument->name : argument->fetch);
	}
	return g_string_free(g_string_append_c(line, ')'), FALSE);
}

static void add_json(json_object *probes, const struct plan_site *site, bool is_stale)
{
	json_object *probe = json_append_object(probes);
	g_autofree char *point = installed_point(site);
	json_set_definition(probe, site);
	json_set_text(probe, "point", point);
	json_set_text(probe, "target", target_of(site->def));
	json_set_place(probe, site);
	json_set_bool(probe, "stale", is_stale);
}

bool probe_list(const struct probe_request *request, GError **error)
{
	g_autoptr(filter) wanted = NULL;
	g_autoptr(tracefs) fs =
		probe_request_filter(request, "*", &wanted, error) ? tracefs_open(error) : NULL;
	g_autoptr(GPtrArray) all = fs ? tracefs_list_probes(fs, error) : NULL;
	g_autoptr(GPtrArray) defs =
		all ? select_target(request, request->target, all, error) : NULL;
	if (!defs)
		return false;
	g_autoptr(json_object) document = json_object_new_object();
	json_object *probes = json_set_array(document, "probes");
	g_autoptr(file_identities) identities = file_identities_read(fs);
	terminal_page();
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		if (!filter_match_probe(wanted, def->group, def->event))
			continue;
		/* What is at that offset now says nothing about the file that was probed. */
		enum file_state state = file_identities_state(identities, def);
		bool is_stale = state != FILE_UNCHANGED && state != FILE_UNKNOWN;
		struct plan_site *site =
			installed_site(is_stale ? NULL : request->targets, probe_def_copy(def));
		if (request->json) {
			add_json(probes, site, is_stale);
		} else {
			g_autofree char *line = probe_list_line(site);
			g_autofree char *printable = text_printable(line);
			printf("%s%s\n", printable, stale_marks[state]);
		}
		plan_site_free(site);
	}
	if (request->json)
		json_print(document);
	return true;
}

static bool add_matches(const GPtrArray *defs, const char *rule, GArray *names, GError **error)
{
	g_autoptr(filter) wanted = filter_new(rule, error);
	const probe_def *previous = NULL;
	for (guint i = 0; wanted && i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		if (!filter_match_probe(wanted, def->group, def->event))
			continue;
		if (!previous || !g_str_equal(previous->event, def->event) ||
		    !g_str_equal(previous->group, def->group))
			event_names_add(names, def->group, def->event);
		previous = def;
	}
	if (!wanted || previous)
		return wanted;
	error_set(error, ERROR_NOT_FOUND, "no probe matches '%s'", rule);
	return error_hint(error, "To list them: kp probe -l");
}

bool probe_delete(const struct probe_request *request, GError **error)
{
	g_autoptr(filter) checked = NULL;
	g_autoptr(tracefs) fs =
		probe_request_filter(request, "*", &checked, error) ? tracefs_open(error) : NULL;
	g_autoptr(GPtrArray) defs = fs ? tracefs_list_probes(fs, error) : NULL;
	g_autoptr(GArray) names = event_names_new();
	for (guint i = 0; i < request->items->len; i++) {
		const struct probe_item *item = probe_request_item(request, i);
		g_autoptr(GPtrArray) chosen =
			defs ? select_target(request, item->target, defs, error) : NULL;
		if (!chosen || !add_matches(chosen, item->text, names, error))
			return false;
	}
	g_autoptr(GArray) removed = request->dry_run ? g_array_ref(names) : event_names_new();
	bool is_done = request->dry_run || tracefs_delete_events(fs, names, removed, error);
	for (guint i = 0; i < removed->len; i++) {
		const struct event_name *name = &g_array_index(removed, struct event_name, i);
		message_info("%s event: %s:%s", request->dry_run ? "Would remove" : "Removed",
			     name->group, name->event);
	}
	return is_done;
}
