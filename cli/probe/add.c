/* kp probe -a, -D, --export and --import: plans, names, places and reports. */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/message.h"
#include "cli/probe/planned.h"
#include "cli/site_options.h"
#include "probe/plan/marker.h"
#include "probe/plan/naming.h"
#include "probe/saved/export.h"
#include "probe/saved/portable.h"
#include "probe/saved/saved.h"
#include "tracefs/check.h"
#include "tracefs/probes.h"
#include "tracefs/tail_event.h"

enum {
	SITES_SHOWN_MOST = 32
};

/* A saved probe has no target to say what the kernel understands. */
static struct tracefs_features features_for(const struct planned_item *planned, tracefs *fs)
{
	if (planned->opened)
		return planned->opened->features;
	return fs ? *tracefs_get_features(fs) : tracefs_features_all(NULL);
}

static bool check_definitions(const struct probe_request *request,
			      const struct planned_item *planned, tracefs *fs, GError **error)
{
	const struct tracefs_features features = features_for(planned, fs);
	for (guint i = 0; i < planned->plan->sites->len; i++) {
		const probe_def *def =
			((const struct plan_site *)planned->plan->sites->pdata[i])->def;
		if (!probe_def_check(def, &features, error) ||
		    (request->action == ACTION_DEFINE && !request->json &&
		     !probe_def_check_printable(def, error)))
			return false;
	}
	return true;
}

static bool resolve_item(const struct probe_request *request, struct planned_item *planned,
			 GError **error)
{
	if ((probe_request_is_live(request) && !target_check_live(planned->opened, error)) ||
	    !probe_plan_try(planned->opened, planned->spec, &request->options, &planned->plan,
			    error))
		return false;
	marker_note_for_other_tools(planned->opened, planned->plan);
	return check_definitions(request, planned, NULL, error);
}

static bool has_limits(const struct probe_request *request)
{
	const struct value_limits *limits = &request->options.limits;
	return limits->depth || limits->elements || limits->bytes || limits->follow;
}

/* What no definition can say is exported all the same, for the commands that have BPF. */
static void make_portable(const struct probe_request *request, struct planned_item *planned)
{
	g_autoptr(GError) refusal = NULL;
	planned->portable =
		portable_plan_new(planned->opened, planned->spec, &request->options, &refusal);
	if (!planned->error && refusal && has_limits(request))
		planned->error = g_error_copy(refusal);
	else if (!planned->error && refusal)
		probe_plan_note(planned->plan,
				"It is exported as definitions alone, without its types: %.*s.",
				(int)strcspn(refusal->message, "\n"), refusal->message);
	if (!planned->error || request->cache)
		return;
	g_clear_error(&planned->error);
	planned->error = g_steal_pointer(&refusal);
	probe_plan_free(planned->plan);
	planned->plan = planned->portable;
	planned->is_only_portable = true;
}

/* Returns whether saved probes, which it adds to @all, take the place of @planned. */
static bool plan_item(const struct probe_request *request, const struct probe_item *item,
		      struct planned_item *planned, GArray *all)
{
	GError **error = &planned->error;
	const probe_spec *spec = planned->spec = probe_spec_parse(item->text, error);
	if (!spec)
		return false;
	bool is_marker = spec->point.kind == POINT_MARKER;
	if (request->options.at_boot && (item->target.kind == IMAGE_PROGRAM || is_marker))
		return error_set(
			error, ERROR_USAGE,
			"--bootconfig is for the kernel and its modules, not for programs");
	planned->opened = target_set_for_point(request->targets, item->target, &spec->point, error);
	if (planned->opened && !planned->opened->debug && !is_marker && !has_limits(request) &&
	    probe_cache_recall(request, planned->opened->image, spec, all, error))
		return true;
	if (!*error) {
		resolve_item(request, planned, error);
		if (request->export_path)
			make_portable(request, planned);
	}
	return is_marker && error_is(*error, ERROR_NOT_FOUND) &&
	       probe_cache_recall_name(request, item->target, spec, all, error);
}

static bool check_uretprobe_used(const struct probe_request *request, const GArray *all,
				 GError **error)
{
	bool is_used = !request->options.uretprobe;
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		for (guint k = 0; !planned->error && k < planned->plan->sites->len; k++) {
			const probe_def *def =
				((struct plan_site *)planned->plan->sites->pdata[k])->def;
			is_used |= def->kind == PROBE_USER && def->is_return;
		}
		is_used |= planned->error != NULL;
	}
	return is_used || error_set(error, ERROR_USAGE, URETPROBE_UNUSED);
}

static bool plan_items(const struct probe_request *request, GArray *all, GError **error)
{
	for (guint i = 0; i < request->items->len; i++) {
		const struct probe_item *item = probe_request_item(request, i);
		struct planned_item planned = { g_strdup(item->text) };
		if (plan_item(request, item, &planned, all)) {
			planned_clear(&planned);
			continue;
		}
		g_autofree char *origin = item->origin ? text_printable(item->origin) : NULL;
		if (origin && !request->json)
			g_prefix_error(&planned.error, "%s: ", origin);
		bool stops = planned.error && !request->keep_going;
		if (stops)
			g_propagate_error(error, g_steal_pointer(&planned.error));
		g_array_append_val(all, planned);
		if (stops)
			return false;
	}
	return check_uretprobe_used(request, all, error);
}

static GPtrArray *name_events(const struct probe_request *request, tracefs *fs, const GArray *all,
			      GError **error)
{
	g_autoptr(event_namer) namer = event_namer_new(fs, request->options.force);
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	for (guint i = 0; i < all->len; i++) {
		const struct planned_item *planned = &g_array_index(all, struct planned_item, i);
		if (planned->error)
			continue;
		if ((planned->saved && !check_definitions(request, planned, fs, error)) ||
		    !event_namer_apply(namer, planned->plan, features_for(planned, fs).append,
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
		json_set_text(probe, "spec", planned->text);
		const saved_probe *saved = planned->saved;
		const image *found = planned->opened ? planned->opened->image : NULL;
		if (saved)
			json_set_target(probe, saved->kind, saved->path, saved->build_id);
		else if (found && planned->plan)
			json_set_target(probe, found->kind, found->path, found->build_id);
		if (planned->plan)
			json_set_plan(probe, planned->plan);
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
		if (planned->is_only_portable)
			message_warning(
				"'%s' cannot be written as a tracefs definition, so kp probe cannot import it. kp trace, stat and record can.",
				planned->text);
		for (guint k = 0; warnings && k < warnings->len; k++) {
			if (all->len > 1)
				message_warning("%s: %s", planned->text,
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
	const char *plural = text_plural(defs->len);
	if (request->export_path)
		message_info("Exported event%s:", plural);
	else if (request->cache && request->dry_run)
		message_info("Saved event%s, without adding any:", plural);
	else
		message_info("%s new event%s:",
			     request->dry_run ? "Would add"
			     : request->cache ? "Added and saved"
					      : "Added",
			     plural);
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
	if (request->dry_run || request->export_path)
		return;
	const probe_def *last = defs->pdata[defs->len - 1];
	message_info("%s", "");
	message_info("To record it, for example:");
	message_info("%s", "");
	g_autofree char *entry = NULL;
	g_autofree char *returns = return_event_of_tail(last->event);
	const char *event = returns ? returns : last->event;
	for (guint i = 0; g_str_has_suffix(event, RETURN_SUFFIX) && i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		size_t stem = strlen(event) - strlen("return");
		if (!entry && !strncmp(def->event, event, stem) &&
		    g_str_equal(def->event + stem, "entry"))
			entry = g_strdup_printf("%s:%s,", def->group, def->event);
	}
	message_info("        kp record -e %s%s:%s -aR sleep 1", entry ? entry : "", last->group,
		     event);
}

/* A dry run needs no privilege; without it, it just cannot see which names are taken. */
static bool open_for_adding(const struct probe_request *request, const GArray *all, tracefs **fs,
			    GError **error)
{
	*fs = tracefs_open(request->dry_run ? NULL : error);
	if (request->dry_run || !*fs)
		return request->dry_run;
	for (guint i = 0; i < all->len; i++) {
		const probe_plan *plan = g_array_index(all, struct planned_item, i).plan;
		const struct plan_site *site = plan->sites->pdata[0];
		if (!tracefs_check_writable(*fs, site->def->kind, error))
			return false;
	}
	return tracefs_lock(*fs, error);
}

/* If the probes cannot be saved, they are taken out again. */
static bool place_and_save(tracefs *fs, const GPtrArray *defs, const GPtrArray *saved,
			   GError **error)
{
	if (fs && !tracefs_add_probes(fs, defs, error))
		return false;
	if (!saved || saved_store(saved, error))
		return true;
	g_autoptr(GArray) names = event_names_new();
	for (guint i = 0; i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		event_names_add(names, def->group, def->event);
	}
	if (fs)
		tracefs_delete_events(fs, names, NULL, NULL);
	return false;
}

static bool export_all(const struct probe_request *request, const GArray *all, GError **error)
{
	g_autoptr(GPtrArray) probes = planned_as_saved(all, true, error);
	return probes && export_write(request->export_path, probes, request->options.force, error);
}

bool probe_add(const struct probe_request *request, GError **error)
{
	bool adds = request->action != ACTION_DEFINE;
	g_autoptr(GArray) all = planned_new();
	if (!(request->action == ACTION_IMPORT ? probe_import : plan_items)(request, all, error))
		return false;
	/* Before naming: a number that -f adds today does not belong to a saved probe. */
	g_autoptr(GPtrArray) saved = request->cache ? planned_as_saved(all, false, error) : NULL;
	g_autoptr(tracefs) fs = NULL;
	if ((request->cache && !saved) ||
	    (probe_request_is_live(request) && !open_for_adding(request, all, &fs, error)))
		return false;
	g_autoptr(GPtrArray) defs = name_events(request, fs, all, error);
	if (!defs || !place_and_save(request->dry_run ? NULL : fs, defs, saved, error) ||
	    (request->export_path && !export_all(request, all, error)))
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
