/* kp probe --cache: saves probes, lists and deletes them, and stands in for missing debug info. */
#include "base/error.h"
#include "base/text.h"
#include "buildid-cache/entry.h"
#include "cli/message.h"
#include "cli/probe/planned.h"
#include "cli/terminal.h"
#include "probe/saved/saved.h"

/* The build that -x, -m or -k names. Leaves @found NULL without any of them. */
static bool find_named(const struct probe_request *request, struct target_name name, image **found,
		       GError **error)
{
	struct search search = request->search;
	search.local_only = true;
	if (name.kind == IMAGE_PROGRAM)
		*found = image_find_program(&search, name.name, error);
	else if (name.kind == IMAGE_MODULE)
		*found = image_find_module(&search, name.name, error);
	else if (search.vmlinux || search.symfs)
		*found = image_find_kernel(&search, error);
	else
		return true;
	return *found;
}

static bool recall_one(const struct probe_request *request, const saved_probe *saved,
		       const image *found, GArray *all, GError **error)
{
	g_autofree char *program = found ? g_strdup(found->open_path) : NULL;
	bool here = !found || (probe_request_is_live(request) && found->kind != IMAGE_PROGRAM);
	const char *name = found && found->code ? elf_file_path(found->code) : NULL;
	if (here && !saved_probe_locate(saved, &request->search, name, &program, error))
		return false;
	struct planned_item *planned = planned_add_saved(all, saved, program, error);
	if (planned)
		probe_plan_note(planned->plan, "Using the probe '%s' as it was saved in the cache.",
				saved->spec);
	return planned;
}

bool probe_cache_recall(const struct probe_request *request, const image *found,
			const probe_spec *spec, GArray *all, GError **error)
{
	/* A saved probe cannot honour these, or be given other arguments. */
	if (request->options.strict || request->options.no_inlines || request->options.at_boot ||
	    (spec->point.kind == POINT_MARKER && (spec->argument_count || spec->event)))
		return false;
	g_autoptr(GError) unread = NULL;
	g_autoptr(GPtrArray) probes = saved_find(found, spec, &unread);
	if (unread)
		message_warning("%.*s", (int)strcspn(unread->message, "\n"), unread->message);

	/* A name may have been saved for several builds, of which some are gone. */
	guint before = all->len;
	g_autoptr(GError) first = NULL;
	for (guint i = 0; i < probes->len; i++)
		recall_one(request, probes->pdata[i], found, all, first ? NULL : &first);
	if (all->len == before && first) {
		g_clear_error(error);
		g_propagate_error(error, g_steal_pointer(&first));
	}
	return all->len > before;
}

bool probe_cache_recall_name(const struct probe_request *request, struct target_name name,
			     const probe_spec *spec, GArray *all, GError **error)
{
	if (spec->point.marker.file)
		name = (struct target_name){ IMAGE_PROGRAM, spec->point.marker.file };
	g_autoptr(image) found = NULL;
	return find_named(request, name, &found, NULL) &&
	       probe_cache_recall(request, found, spec, all, error);
}

static void print_saved(const GPtrArray *probes)
{
	const saved_probe *last = NULL;
	for (guint i = 0; i < probes->len; i++) {
		const saved_probe *saved = probes->pdata[i];
		const char *path = saved->kind == IMAGE_KERNEL ? ENTRY_KERNEL
				   : saved->path	       ? saved->path
							       : saved->module;
		g_autofree char *name = text_printable(path);
		g_autofree char *spec = text_printable(saved->spec);
		if (!last || !g_str_equal(last->build_id, saved->build_id) ||
		    (saved->kind != IMAGE_KERNEL && g_strcmp0(last->path, saved->path)))
			printf("%s (%s):\n", name, saved->build_id);
		puts(spec);
		last = saved;
	}
}

static void print_saved_json(const GPtrArray *probes)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *array = json_set_array(document, "probes");
	for (guint i = 0; i < probes->len; i++) {
		const saved_probe *saved = probes->pdata[i];
		json_object *object = json_append_object(array);
		json_set_text(object, "spec", saved->spec);
		json_set_target(object, saved->kind, saved->path, saved->build_id);
		json_object *definitions = json_set_array(object, "definitions");
		for (guint k = 0; k < saved->defs->len; k++) {
			g_autofree char *line = probe_def_format(saved->defs->pdata[k]);
			json_object_array_add(definitions, json_text(line));
		}
	}
	json_print(document);
}

/* Lists or deletes. Returns NULL, or what it could take even if it also sets @error. */
static GPtrArray *take(const struct probe_request *request, bool deletes, GError **error)
{
	g_autoptr(filter) wanted = NULL;
	g_autoptr(image) found = NULL;
	if (!probe_request_filter(request, "*", &wanted, error) ||
	    !find_named(request, request->target, &found, error))
		return NULL;
	if (found && !found->build_id)
		return saved_probe_array_new();
	return (deletes ? saved_delete : saved_list)(found ? found->build_id : NULL, wanted, error);
}

bool probe_cache_list(const struct probe_request *request, GError **error)
{
	g_autoptr(GPtrArray) probes = take(request, false, error);
	if (!probes)
		return false;
	terminal_page();
	(request->json ? print_saved_json : print_saved)(probes);
	return !*error;
}

bool probe_cache_delete(const struct probe_request *request, GError **error)
{
	if (request->named->len > 1)
		return error_set(error, ERROR_USAGE, "--cache --del takes one target at most");
	g_autoptr(GPtrArray) probes = take(request, !request->dry_run, error);
	if (!probes)
		return false;
	for (guint i = 0; i < probes->len; i++)
		message_info("%s cached event: %s", request->dry_run ? "Would remove" : "Removed",
			     ((const saved_probe *)probes->pdata[i])->spec);
	if (*error || probes->len)
		return !*error;
	error_set(error, ERROR_NOT_FOUND, "no saved probe matches '%s'",
		  probe_request_item(request, 0)->text);
	return error_hint(error, "See: kp probe --cache -l");
}
