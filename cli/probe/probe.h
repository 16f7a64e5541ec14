/* What `kp probe` was asked to do, for the files that each do one kind of it. */
#pragma once

#include <stdio.h>

#include "base/filter.h"
#include "base/json.h"
#include "probe/plan/plan.h"
#include "probe/resolve/targets.h"

enum probe_action {
	ACTION_ADD = 1 << 0,
	ACTION_DEFINE = 1 << 1,
	ACTION_DELETE = 1 << 2,
	ACTION_LIST = 1 << 3,
	ACTION_LINES = 1 << 4,
	ACTION_VARIABLES = 1 << 5,
	ACTION_FUNCTIONS = 1 << 6,
	ACTION_MARKERS = 1 << 7,
	ACTION_IMPORT = 1 << 8,
};

/* The value of one -a, -D, -d, -L or -V, or of a -l or -F that has one. */
struct probe_item {
	char *text;
	char *origin; /* "FILE:LINE" if it was read from a file; else NULL. */
	struct target_name target;
};

struct probe_request {
	enum probe_action action;
	GArray *items;		   /* struct probe_item */
	struct target_name target; /* The last one given. */
	GArray *named;		   /* All of them: struct target_name. */
	struct search search;
	target_set *targets;
	struct plan_options options;
	const char *filter;
	const char *export_path;
	bool cache;
	bool dry_run;
	bool json;
	bool keep_going;
	bool externs;
	bool ranges;
	bool demangle;
	bool demangle_kernel;
};

static inline const struct probe_item *probe_request_item(const struct probe_request *request,
							  guint index)
{
	return &g_array_index(request->items, struct probe_item, index);
}

/* Whether the probes are for this machine's kernel, rather than to print, export or only save. */
static inline bool probe_request_is_live(const struct probe_request *request)
{
	return request->action != ACTION_DEFINE && !request->export_path &&
	       !(request->cache && request->dry_run);
}

/* Each returns false on failure. It sets @error unless it has already said why. */
bool probe_add(const struct probe_request *request, GError **error);
bool probe_delete(const struct probe_request *request, GError **error);
bool probe_list(const struct probe_request *request, GError **error);
bool probe_cache_delete(const struct probe_request *request, GError **error);
bool probe_cache_list(const struct probe_request *request, GError **error);
bool probe_show_lines(const struct probe_request *request, GError **error);
bool probe_show_variables(const struct probe_request *request, GError **error);
bool probe_show_functions(const struct probe_request *request, GError **error);
bool probe_show_markers(const struct probe_request *request, GError **error);

/* The filters given to -l, -F or -d joined with |, and with --filter; or else @otherwise. */
bool probe_request_filter(const struct probe_request *request, const char *otherwise,
			  filter **wanted, GError **error);

/* The line that -l prints for @site, which has a definition. */
char *probe_list_line(const struct plan_site *site);
/* Sets the keys that say where @site is. */
void json_set_place(json_object *object, const struct plan_site *site);
void json_set_definition(json_object *object, const struct plan_site *site);
void json_set_target(json_object *object, enum image_kind kind, const char *path,
		     const char *build_id);
void json_set_plan(json_object *object, const probe_plan *plan);
