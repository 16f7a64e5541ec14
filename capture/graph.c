#include "capture/graph.h"

#include "base/error.h"
#include "base/text.h"
#include "capture/request.h"
#include "probe/resolve/callees.h"

#define PATTERN_HINT "Name the functions to show after the root, by patterns such as 'db_*'."

enum {
	LAST_RANK = 4
};

static bool check_requests(struct capture *capture, GError **error)
{
	if (capture->user_filter_path)
		return error_set(error, ERROR_USAGE,
				 "--bpf-filter cannot be combined with --graph");
	if (capture->graph_depth && capture->requests->len > 1)
		return error_set(error, ERROR_USAGE,
				 "--graph-depth is for a graph that has no patterns");
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		if (request->is_probe)
			continue;
		error_set(error, ERROR_USAGE, "the event '%s' cannot be combined with --graph",
			  request->text);
		return error_hint(error, "A graph takes functions, lines and markers.");
	}
	return true;
}

/* Wherever it stands, a filter keeps or drops whole trees. */
static void move_filters_to_root(const struct capture *capture)
{
	for (guint i = 0; i < capture->requests->len; i++) {
		struct capture_request *request = capture->requests->pdata[i];
		if (request == capture->graph_root || !request->filter)
			continue;
		filter_narrow(&capture->graph_root->filter, request->filter);
		g_clear_pointer(&request->filter, g_free);
	}
}

static bool is_call(const struct capture_request *request)
{
	return request->spec->point.position == POSITION_RETURN;
}

static GArray *list_functions(const probe_plan *plan)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (guint i = 0; i < plan->sites->len; i++)
		g_array_append_val(
			entries,
			((const struct plan_site *)plan->sites->pdata[i])->function_address);
	return entries;
}

static guint count_functions(const probe_plan *plan)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < plan->sites->len; i++)
		g_hash_table_add(seen,
				 GSIZE_TO_POINTER(((const struct plan_site *)plan->sites->pdata[i])
							  ->function_address));
	return g_hash_table_size(seen);
}

static bool add_callees(struct capture *capture, GError **error)
{
	const struct capture_request *root = capture->graph_root;
	unsigned depth = capture->graph_depth ? capture->graph_depth : DEFAULT_GRAPH_DEPTH;
	g_autoptr(GArray) roots = list_functions(root->plan);
	g_autoptr(GArray) callees = callees_find(root->opened, roots, depth, error);
	if (!callees)
		return error_hint(error, PATTERN_HINT);
	g_autofree char *name = g_strndup(root->text, strcspn(root->text, " \t%"));
	guint count = 0;
	if (callees->len) {
		struct capture_request *request = capture_request_new("*", true);
		g_ptr_array_add(capture->requests, request);
		request->kind = root->kind;
		request->image = root->image;
		request->functions = g_steal_pointer(&callees);
		g_autoptr(GError) problem = NULL;
		if (capture_plan_probe(capture, request, &problem)) {
			count = count_functions(request->plan);
		} else if (error_is(problem, ERROR_REFUSED)) {
			g_ptr_array_remove(capture->requests, request);
		} else {
			g_propagate_error(error, g_steal_pointer(&problem));
			return false;
		}
	}
	capture->inform(
		"Showing %u function%s that %s can reach in %u direct call%s. Those that it "
		"calls through pointers or in other files need a pattern.",
		count, text_plural(count), name, depth, text_plural(depth));
	return true;
}

static char *name_function(const struct capture_request *request, const struct plan_site *site)
{
	return g_strdup_printf("%p %" G_GINT64_MODIFIER "x %s", (void *)request->opened,
			       site->function_address, site->function ? site->function : "");
}

/* Removes the functions that are in @taken, and adds the rest to that. */
static void keep_new_functions(const struct capture_request *request, GHashTable *taken)
{
	GPtrArray *sites = request->plan->sites;
	gsize count;
	g_autofree struct plan_site **all = (struct plan_site **)g_ptr_array_steal(sites, &count);
	for (gsize i = 0; i < count; i++) {
		g_autofree char *name = name_function(request, all[i]);
		if (g_hash_table_contains(taken, name))
			plan_site_free(all[i]);
		else
			g_ptr_array_add(sites, all[i]);
	}
	for (guint i = 0; i < sites->len; i++)
		g_hash_table_add(taken, name_function(request, sites->pdata[i]));
}

/* Of several words that match a function, the one that says most about it has it. */
static int rank_of(const struct capture *capture, const struct capture_request *request)
{
	if (request == capture->graph_root)
		return 0;
	return 1 + (request->spec->argument_count ? 0 : 2) + (request->spec->point.pattern != NULL);
}

/* A call is one node, however many words match its function. */
static bool drop_repeats(const struct capture *capture, GError **error)
{
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (int rank = 0; rank <= LAST_RANK; rank++) {
		for (guint i = 0; i < capture->requests->len; i++) {
			const struct capture_request *request = capture->requests->pdata[i];
			if (!is_call(request) || rank_of(capture, request) != rank)
				continue;
			keep_new_functions(request, taken);
			if (!request->plan->sites->len && request->spec->argument_count)
				return error_set(error, ERROR_USAGE,
						 "'%s' is for a function that another probe has",
						 request->text) ||
				       error_hint(error,
						  "Name all of a function's values in one probe.");
		}
	}
	return true;
}

static bool plan_word(struct capture *capture, struct capture_request *request, GError **error)
{
	if (!capture_plan_probe(capture, request, error))
		return false;
	if (request == capture->graph_root && !is_call(request))
		return error_set(error, ERROR_USAGE,
				 "'%s' is no function, so it cannot be the root of a graph",
				 request->text);
	return !is_call(request) || !request->spec->event ||
	       error_set(error, ERROR_USAGE,
			 "a graph names each call after its function, so '%s=' is not allowed",
			 request->spec->event);
}

bool graph_plan(struct capture *capture, GError **error)
{
	if (!check_requests(capture, error))
		return false;
	move_filters_to_root(capture);
	/* The root comes first, as the other words may be meant for the file that it is found in.
	 */
	if (!plan_word(capture, capture->graph_root, error))
		return false;
	for (guint i = 0; i < capture->requests->len; i++) {
		struct capture_request *request = capture->requests->pdata[i];
		if (request != capture->graph_root && !plan_word(capture, request, error))
			return false;
	}
	return (capture->requests->len > 1 || add_callees(capture, error)) &&
	       drop_repeats(capture, error);
}

static bool has_goroutines(const struct hit_table *table)
{
	return ((const struct hit_site *)table->sites->pdata[0])->owner;
}

/* A tree belongs to a goroutine or to a thread, and neither can be told from the other. */
bool graph_check_tables(const struct capture *capture, GError **error)
{
	const GPtrArray *tables = capture->bpf_tables->tables;
	for (guint i = 1; i < tables->len; i++) {
		const struct hit_table *first = tables->pdata[0], *other = tables->pdata[i];
		if (has_goroutines(first) == has_goroutines(other))
			continue;
		error_set(error, ERROR_UNSUPPORTED,
			  "a graph cannot have both %s and %s, as only one of them is Go code",
			  first->name, other->name);
		return error_hint(error, "Narrow the patterns, or make a graph of each.");
	}
	return true;
}
