/* kp probe -a and -D */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe.h"
#include "probe/naming.h"
#include "tracefs/check.h"
#include "tracefs/probes.h"

enum {
	SITES_SHOWN_MOST = 32
};

struct planned_item {
	const struct probe_item *item;
	target *opened;
	probe_plan *plan;
	GError *error; /* Only with --keep-going. */
};

static void clear_planned(void *data)
{
	struct planned_item *planned = data;
	probe_plan_free(planned->plan);
	g_clear_error(&planned->error);
}

static bool check_definitions(const struct probe_request *request,
			      const struct planned_item *planned, GError **error)
{
	for (guint i = 0; i < planned->plan->sites->len; i++) {
		const probe_def *def =
			((const struct plan_site *)planned->plan->sites->pdata[i])->def;
		if (!probe_def_check(def, &planned->opened->features, error) ||
		    (request->action == ACTION_DEFINE && !request->json &&
		     !probe_def_check_printable(def, error)))
			return false;
	}
	return true;
}

static bool plan_item(const struct probe_request *request, struct planned_item *planned,
		      GError **error)
{
	g_autoptr(probe_spec) spec = probe_spec_parse(planned->item->text, error);
	if (!spec)
		return false;
	if (request->options.at_boot &&
	    (planned->item->target.kind == IMAGE_PROGRAM || spec->point.kind == POINT_MARKER))
		return error_set(
			error, ERROR_USAGE,
			"--bootconfig is for the kernel and its modules, not for programs");
	planned->opened =
		target_set_for_point(request->targets, planned->item->target, &spec->point, error);
	return planned->opened &&
	       (request->action != ACTION_ADD || target_check_live(planned->opened, error)) &&
	       probe_plan_try(planned->opened, spec, &request->options, &planned->plan, error) &&
	       check_definitions(request, planned, error);
}

static GArray *plan_items(const struct probe_request *request, GError **error)
{
	g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(struct planned_item));
	g_array_set_clear_func(all, clear_planned);
	g_array_set_size(all, request->items->len);
	for (guint i = 0; i < all->len; i++) {
		struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		planned->item = probe_request_item(request, i);
		if (plan_item(request, planned, &planned->error))
			continue;
		g_autofree char *origin =
			planned->item->origin ? text_printable(planned->item->origin) : NULL;
		if (origin && !request->json)
			g_prefix_error(&planned->error, "%s: ", origin);
		if (!request->keep_going) {
			g_propagate_error(error, g_steal_pointer(&planned->error));
			return NULL;
		}
	}
	return g_steal_pointer(&all);
}

static GPtrArray *name_events(const struct probe_request *request, tracefs *fs, const GArray *all,
			      GError **error)
{
	g_autoptr(event_namer) namer = event_namer_new(fs, request->options.force, error);
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		if (planned->error)
			continue;
		if (!event_namer_apply(namer, planned->plan, planned->opened->features.append,
				       error))
			return NULL;
		probe_plan_append_defs(planned->plan, defs);
	}
	return g_steal_pointer(&defs);
}

static void print_json(const GArray *all)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *probes = json_set_array(document, "probes");
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		json_object *probe = json_append_object(probes);
		json_set_text(probe, "spec", planned->item->text);
		if (planned->plan)
			json_set_plan(probe, planned->opened, planned->plan);
		if (planned->error) {
			json_object_object_del(probe, "sites");
			json_set_text(probe, "error", planned->error->message);
		}
	}
	json_print(document);
}

/* Returns whether all of them were planned. */
static bool print_warnings(const struct probe_request *request, const GArray *all)
{
	bool is_whole = true;
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		is_whole &= !planned->error;
		if (planned->error && !request->json)
			message_error("probe", planned->error);
		g_autoptr(GPtrArray) warnings =
			planned->error || request->json ? NULL : probe_plan_warnings(planned->plan);
		for (guint k = 0; warnings && k < warnings->len; k++) {
			if (all->len > 1)
				message_warning("%s: %s", planned->item->text,
						(const char *)warnings->pdata[k]);
			else
				message_warning("%s", (const char *)warnings->pdata[k]);
		}
	}
	return is_whole;
}

static bool print_definitions(const struct probe_request *request, const GPtrArray *defs,
			      GError **error)
{
	if (request->options.at_boot) {
		g_autofree char *text = probe_defs_format_bootconfig(defs, error);
		return text && fputs(text, stdout) >= 0;
	}
	for (guint i = 0; i < defs->len; i++) {
		g_autofree char *line = probe_def_format(defs->pdata[i]);
		puts(line);
	}
	return true;
}

static void print_added(const struct probe_request *request, const GArray *all,
			const GPtrArray *defs)
{
	message_info("%s new event%s:", request->dry_run ? "Would add" : "Added",
		     text_plural(defs->len));
	guint shown = 0;
	for (guint i = 0; i < all->len; i++) {
		const GPtrArray *sites = g_array_index(all, struct planned_item, i).plan->sites;
		for (guint k = 0; k < sites->len && (k < SITES_SHOWN_MOST || log_verbosity > 0);
		     k++, shown++) {
			g_autofree char *line = probe_list_line(sites->pdata[k]);
			message_info("%s", line);
		}
	}
	if (shown < defs->len)
		message_info("  and %u more sites; kp probe -l lists them all", defs->len - shown);
	if (request->dry_run)
		return;
	const probe_def *last = defs->pdata[defs->len - 1];
	message_info("%s", "");
	message_info("To record it, for example:");
	message_info("%s", "");
	message_info("        kp record -e %s:%s -aR sleep 1", last->group, last->event);
}

/* A dry run needs no privilege; without it, it just cannot see which names are taken. */
static bool open_for_adding(const struct probe_request *request, const GArray *all, tracefs **fs,
			    GError **error)
{
	*fs = tracefs_open(request->dry_run ? NULL : error);
	if (request->dry_run || !*fs)
		return request->dry_run;
	for (guint i = 0; i < all->len; i++) {
		const target *opened = g_array_index(all, struct planned_item, i).opened;
		if (!tracefs_check_writable(
			    *fs, target_is_program(opened) ? PROBE_USER : PROBE_KERNEL, error))
			return false;
	}
	return tracefs_lock(*fs, error);
}

bool probe_add(const struct probe_request *request, GError **error)
{
	bool adds = request->action == ACTION_ADD;
	g_autoptr(GArray) all = plan_items(request, error);
	g_autoptr(tracefs) fs = NULL;
	if (!all || (adds && !open_for_adding(request, all, &fs, error)))
		return false;
	g_autoptr(GPtrArray) defs = name_events(request, fs, all, error);
	if (!defs || (adds && !request->dry_run && !tracefs_add_probes(fs, defs, error)))
		return false;
	bool is_whole = print_warnings(request, all);
	if (request->json)
		print_json(all);
	else if (adds)
		print_added(request, all, defs);
	else if (!print_definitions(request, defs, error))
		return false;
	return is_whole;
}
