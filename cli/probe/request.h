/* What `kp probe` was asked to do. */
#pragma once

#include "base/filter.h"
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
	ACTION_TYPES = 1 << 9,
};

/* The value of one -a, -D, -d, -L, -V or --type, or of a -l or -F that has one. */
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

/* The filters given to -l, -F or -d joined with |, and with --filter; or else @otherwise. */
bool probe_request_filter(const struct probe_request *request, const char *otherwise,
			  filter **wanted, GError **error);
