#include "capture/imports.h"

#include "base/error.h"
#include "capture/owner.h"
#include "capture/request.h"
#include "probe/saved/export.h"

static struct capture_request *request_at(const struct capture *capture, guint index)
{
	return capture->requests->pdata[index];
}

/* By its NAME=, by its point alone, or by all of its text. */
static bool names_probe(const probe_spec *typed, const char *text, const saved_probe *saved)
{
	g_autoptr(probe_spec) own = probe_spec_parse(saved->spec, NULL);
	if (!own)
		return false;
	if (!g_strcmp0(own->event, text))
		return true;
	bool is_bare = !typed->argument_count && !typed->event;
	g_autofree char *left =
		is_bare ? probe_point_format(&typed->point) : probe_spec_format(typed);
	g_autofree char *right = is_bare ? probe_point_format(&own->point) : probe_spec_format(own);
	return g_str_equal(left, right);
}

static void use_saved(struct capture_request *request, const saved_probe *saved)
{
	request->imported = saved;
	request->text = saved->spec;
	request->kind = saved->kind;
}

static const char *name_file(const struct capture_request *file)
{
	return g_str_equal(file->text, "-") ? "standard input" : file->text;
}

/* @files are the USE_IMPORT requests, in the order of the capture's `imports`. */
static bool pick(const struct capture *capture, const GPtrArray *files,
		 struct capture_request *request, GError **error)
{
	g_autoptr(probe_spec) typed = capture_request_parse(request, NULL);
	const saved_probe *found = NULL;
	for (guint i = 0; typed && i < files->len; i++) {
		const GPtrArray *probes = capture->imports->pdata[i];
		const struct capture_request *file = files->pdata[i];
		for (guint k = 0; k < probes->len; k++) {
			const saved_probe *saved = probes->pdata[k];
			if ((request->image && request->kind != saved->kind) ||
			    !names_probe(typed, request->text, saved))
				continue;
			if (found) {
				error_set(error, ERROR_USAGE, "'%s' names several imported probes",
					  request->text);
				return error_hint(
					error, "Give all of its text, or export it with a NAME=.");
			}
			found = saved;
			if (file->filter)
				filter_narrow(&request->filter, file->filter);
		}
	}
	if (found)
		use_saved(request, found);
	return true;
}

/* Puts a request for each of the first @count @probes in the place of @file. */
static void replace_file(struct capture *capture, const struct capture_request *file,
			 const GPtrArray *probes, guint count)
{
	guint index = 0;
	g_ptr_array_find(capture->requests, file, &index);
	for (guint i = 0; i < count; i++) {
		struct capture_request *added = capture_request_new(NULL, true);
		use_saved(added, probes->pdata[i]);
		added->filter = g_strdup(file->filter);
		added->shares_filter = file->filter && i + 1 < count;
		g_ptr_array_insert(capture->requests, (int)(index + 1 + i), added);
	}
	g_ptr_array_remove_index(capture->requests, index);
	if (capture->requests_before_cgroup > index)
		capture->requests_before_cgroup += count - 1;
}

static bool expand(struct capture *capture, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	for (guint i = 0; i < capture->requests->len; i++) {
		struct capture_request *file = request_at(capture, i);
		if (file->use != USE_IMPORT)
			continue;
		GPtrArray *probes = export_read(file->text, error);
		if (!probes)
			return false;
		g_ptr_array_add(capture->imports, probes);
		g_ptr_array_add(files, file);
		if (!probes->len)
			return error_set(error, ERROR_BAD_DATA, "%s has no probe to import",
					 name_file(file));
	}
	bool is_picked = false;
	for (guint i = 0; i < capture->requests->len; i++) {
		struct capture_request *request = request_at(capture, i);
		if (request->is_probe && !pick(capture, files, request, error))
			return false;
		is_picked |= request->imported != NULL;
	}
	for (guint i = 0; i < files->len; i++) {
		const GPtrArray *probes = capture->imports->pdata[i];
		replace_file(capture, files->pdata[i], probes, is_picked ? 0 : probes->len);
	}
	return true;
}

/* What these decide was settled by the export. */
static const char *find_settled_option(const struct plan_options *options)
{
	const struct {
		bool is_given;
		const char *name;
	} settled[] = {
		{ options->no_inlines, "--no-inlines" },
		{ options->shared, "--shared" },
		{ options->uretprobe, "--uretprobe" },
		{ options->limits.depth, "--max-depth" },
		{ options->limits.elements, "--max-elements" },
		{ options->limits.bytes, "--max-bytes" },
		{ options->limits.follow, "--follow" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(settled); i++)
		if (settled[i].is_given)
			return settled[i].name;
	return NULL;
}

bool imports_expand(struct capture *capture, GError **error)
{
	for (guint i = 0; i < capture->requests->len; i++) {
		enum request_use use = request_at(capture, i)->use;
		if (capture->graph_root || use == USE_PATH || use == USE_WATCH)
			return error_set(error, ERROR_USAGE, "--import cannot be combined with %s",
					 capture->graph_root ? "--graph"
					 : use == USE_PATH   ? "--path"
							     : "--watch");
	}
	if (!expand(capture, error))
		return false;
	for (guint i = 0; i < capture->requests->len; i++)
		if (request_at(capture, i)->is_probe && !request_at(capture, i)->imported)
			return true;
	struct search search = capture->search;
	search.local_only = true;
	capture->targets = target_set_new(&search);
	const char *option = find_settled_option(&capture->plan_options);
	if (!option)
		return true;
	error_set(error, ERROR_USAGE, "%s cannot change an imported probe", option);
	return error_hint(error, "Give it to kp probe --export.");
}

/* @name is NULL for the kernel, and for a module by its own name. */
static bool open_as(struct capture *capture, struct capture_request *request, const char *name,
		    GError **error)
{
	const saved_probe *saved = request->imported;
	bool is_program = saved->kind == IMAGE_PROGRAM;
	if (!is_program && !saved_probe_locate(saved, &capture->search, name, NULL, error))
		return false;
	request->image = name ? name : saved->module;
	target *opened = capture_open_target(capture, request, error);
	if (!opened || !saved_probe_check_image(saved, opened->image, error))
		return false;
	request->opened = opened;
	return true;
}

static bool open_build(struct capture *capture, struct capture_request *request, GError **error)
{
	const saved_probe *saved = request->imported;
	if (request->image)
		return open_as(capture, request, request->image, error);
	g_autoptr(GError) refusal = NULL;
	for (guint i = 0; i < capture->offered->len; i++) {
		struct target_name name = g_array_index(capture->offered, struct target_name, i);
		if (name.kind == saved->kind &&
		    open_as(capture, request, name.name, refusal ? NULL : &refusal))
			return true;
	}
	bool is_program = saved->kind == IMAGE_PROGRAM;
	if (is_program && !owner_find_build(capture, saved, &request->found_image, error))
		return false;
	const char *name = request->found_image ? request->found_image : saved->path;
	if (open_as(capture, request, is_program ? name : NULL, refusal ? NULL : error)) {
		if (is_program && !request->found_image && capture->target.command)
			capture->inform("Taking '%s' in %s, where it was exported from.",
					saved->spec, name);
		return true;
	}
	if (refusal)
		g_propagate_error(error, g_steal_pointer(&refusal));
	else if (is_program)
		error_hint(
			error,
			"If the program is somewhere else on this machine, name it with --exec.");
	return false;
}

bool imports_plan(struct capture *capture, struct capture_request *request, GError **error)
{
	request->spec = capture_request_parse(request, error);
	if (!request->spec || !capture_request_parse_filter(request, error) ||
	    !capture_tracefs(capture, error) || !open_build(capture, request, error) ||
	    !capture_plan_opened(capture, request, error))
		return false;
	guint most = capture->plan_options.most_sites, count = request->plan->sites->len;
	return !most || count <= most ||
	       error_set(error, ERROR_LIMIT, "'%s' has %u sites, and --max-probes allows %u",
			 request->text, count, most);
}

bool imports_check_offers(const struct capture *capture, GError **error)
{
	for (guint i = 0; i < capture->offered->len; i++) {
		const char *name = g_array_index(capture->offered, struct target_name, i).name;
		bool is_used = false;
		for (guint k = 0; k < capture->requests->len; k++)
			is_used |= !g_strcmp0(request_at(capture, k)->image, name);
		if (!is_used)
			return error_set(error, ERROR_NOT_FOUND,
					 "no imported probe is for the build of %s", name);
	}
	return true;
}
