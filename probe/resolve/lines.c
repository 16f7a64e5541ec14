#include "base/error.h"
#include "base/filter.h"
#include "base/similar.h"
#include "base/text.h"
#include "dwarf/index/index.h"
#include "dwarf/sites/inlined_entries.h"
#include "probe/resolve/go_entries.h"
#include "probe/resolve/resolve.h"
#include "probe/resolve/source_text.h"

enum {
	NEAR_LINES = 200,
	FILES_SHOWN_MOST = 4
};

static void hint_files(const target *opened, const char *typed, GError **error)
{
	g_autofree char *base = g_path_get_basename(typed);
	struct similar similar = similar_start(base);
	g_autoptr(GPtrArray) same = g_ptr_array_new();
	const struct debug_index *index = debug_info_index(opened->debug);
	for (uint32_t i = 0; i < index_file_count(index); i++) {
		const char *path = index_file(index, i);
		const char *slash = strrchr(path, '/');
		if (path_matches(path, base))
			g_ptr_array_add(same, (void *)path);
		else
			similar_offer(&similar, slash ? slash + 1 : path);
	}
	g_autofree char *list = text_list(same, FILES_SHOWN_MOST);
	if (same->len)
		error_hint(error, "The files of that name are: %s", list);
	else
		similar_hint(&similar, "", error);
}

GPtrArray *resolve_file(target *opened, const char *typed, unsigned first, unsigned last,
			GError **error)
{
	if (!resolve_need_debug(opened, "a source line", error))
		return NULL;
	g_autoptr(GPtrArray) sources = line_sources_of_file(opened->debug, typed, first, last);
	if (sources->len)
		return g_steal_pointer(&sources);
	g_autofree char *where = target_describe(opened);
	error_set(error, ERROR_NOT_FOUND, "%s has no code from a source file '%s'", where, typed);
	hint_files(opened, typed, error);
	resolve_hint_damage(opened, error);
	return NULL;
}

static GPtrArray *find_sources(target *opened, const struct probe_point *point, unsigned first,
			       unsigned last, GError **error)
{
	if (point->kind == POINT_FILE)
		return resolve_file(opened, point->file, first, last, error);
	struct function_query query = { point->function, point->pattern, point->file };
	g_autoptr(GArray) instances = resolve_instances(opened, &query, error);
	return instances ? line_sources_of_functions(instances) : NULL;
}

/* A search for the sites of one request. */
struct line_request {
	target *opened;
	const struct probe_point *point;
	const struct resolve_options *options;
	struct line_query query;
	GArray *sites;
	enum line_fit fit;	 /* The worst so far, */
	unsigned misfit;	 /* and its line, as it would be typed. */
	const char *misfit_path; /* The file of that line. */
};

static const char *name_of(const struct probe_point *point)
{
	return point->function ? point->function : point->file;
}

/* The nearest line to @near that can be probed, in the direction @step; or -1. */
static int find_nearest_line(const struct line_request *request, const line_source *source,
			     unsigned near, int step)
{
	/* Each line costs a search, so the range grows only as far as it has to. */
	for (int from = 1, to = 2; from <= NEAR_LINES; from = to + 1, to *= 4) {
		int one = (int)near + step * from, other = (int)near + step * MIN(to, NEAR_LINES);
		if (one < 0)
			break;
		g_autoptr(GArray) lines =
			line_source_lines(&request->query, source,
					  source->declared + (unsigned)MAX(MIN(one, other), 0),
					  source->declared + (unsigned)MAX(one, other),
					  &(struct line_filter){ request->options->shared });
		if (lines->len)
			return (int)(g_array_index(lines, unsigned, step < 0 ? lines->len - 1 : 0) -
				     source->declared);
	}
	return -1;
}

static gboolean is_of_file(const void *source, const void *path)
{
	return !g_strcmp0(((const line_source *)source)->path, path);
}

/* @verbs ends "The nearest line that ...", for one line and for two. */
static void hint_nearest_lines(const struct line_request *request, unsigned near,
			       const char *const verbs[2], GError **error)
{
	unsigned first = near > NEAR_LINES ? near - NEAR_LINES : 0;
	g_autoptr(GPtrArray) sources = error ? find_sources(request->opened, request->point, first,
							    near + NEAR_LINES, NULL)
					     : NULL;
	if (!sources || !sources->len)
		return;
	guint index = 0;
	g_ptr_array_find_with_equal_func(sources, request->misfit_path, is_of_file, &index);
	int before = find_nearest_line(request, sources->pdata[index], near, -1);
	int after = find_nearest_line(request, sources->pdata[index], near, 1);
	if (before >= 0 && after >= 0)
		error_hint(error, "The nearest lines that %s are %d and %d.", verbs[1], before,
			   after);
	else if (before >= 0 || after >= 0)
		error_hint(error, "The nearest line that %s is %d.", verbs[0], MAX(before, after));
}

static void add_line(struct line_request *request, const line_source *source, unsigned line)
{
	enum line_fit fit = line_sites_add(&request->query, source, line, request->sites);
	if (fit > request->fit) {
		request->fit = fit;
		request->misfit = line - source->declared;
		request->misfit_path = source->path;
	}
}

static bool add_matching_lines(struct line_request *request, const line_source *source,
			       GError **error)
{
	g_autoptr(source_text) text = source_text_read(request->opened, source, error);
	if (!text)
		return false;
	unsigned last = source->declared ? line_source_next_function(request->query.info, source)
					 : G_MAXUINT;
	if (source->declared)
		last = MAX(last, line_source_last_line(request->query.info, source));
	for (unsigned line = MAX(source->declared, 1); line <= MIN(last, text->lines->len);
	     line++) {
		const char *words = text->lines->pdata[line - 1];
		if (glob_match_line(request->point->lazy, words, strlen(words)))
			add_line(request, source, line);
	}
	return true;
}

/* The function declared last before a line may be nested in the one that holds the line. */
static void add_from_outer_functions(struct line_request *request)
{
	const struct probe_point *point = request->point;
	unsigned first = point->line > NEAR_LINES ? point->line - NEAR_LINES : 0;
	g_autoptr(GPtrArray) sources =
		find_sources(request->opened, point, first, point->line, NULL);
	for (guint i = 0; sources && i < sources->len; i++)
		add_line(request, sources->pdata[i], point->line);
}

static void hint_which_file(const struct line_request *request, const GPtrArray *sources,
			    GError **error)
{
	bool has_others = false;
	for (guint i = 0; i < sources->len; i++)
		has_others |= !is_of_file(sources->pdata[i], request->misfit_path);
	const char *step =
		request->point->function ? "write FUNCTION@FILE:LINE" : "give more of its path";
	if (has_others)
		error_hint(error, "Several files match, and this is in %s. To choose one, %s.",
			   request->misfit_path, step);
}

static void refuse_inexact(const struct line_request *request, const GPtrArray *sources,
			   GError **error)
{
	static const char *const reasons[] = {
		[LINE_NEEDS_CONDITION] =
			"it runs when a branch goes one way, and a definition cannot test that",
		[LINE_RESHAPED] =
			"the compiler has unrolled, vectorized or removed a loop around it",
		[LINE_SHARED] = "the compiler has merged its code with that of other paths",
	};
	error_set(error, ERROR_REFUSED, "cannot probe line %u of %s exactly: %s", request->misfit,
		  name_of(request->point), reasons[request->fit]);
	hint_which_file(request, sources, error);
	if (request->fit == LINE_NEEDS_CONDITION)
		error_hint(error, "kp trace, kp stat and kp record can probe it.");
	hint_nearest_lines(request, request->misfit, (const char *[]){ "is exact", "are exact" },
			   error);
	if (request->sites->len)
		error_hint(error,
			   "To probe it anyway, with a count that may be wrong, add --shared.");
}

static void refuse_missing(const struct line_request *request, GError **error)
{
	const struct probe_point *point = request->point;
	if (point->position == POSITION_LAZY) {
		error_set(error, ERROR_NOT_FOUND, "no line of %s that has code matches '%s'",
			  name_of(point), point->lazy);
		error_hint(error, "The pattern must match the whole line; put a * at either end.");
	} else {
		error_set(error, ERROR_NOT_FOUND,
			  "line %u of %s has no code that starts a statement", point->line,
			  name_of(point));
		hint_nearest_lines(request, point->line, (const char *[]){ "does", "do" }, error);
	}
	error_hint(error, "To see the lines that can be probed, use -L %s", name_of(point));
}

GArray *resolve_lines(target *opened, const struct probe_point *point,
		      const struct resolve_options *options, GError **error)
{
	bool is_lazy = point->position == POSITION_LAZY;
	g_autoptr(GPtrArray) sources =
		find_sources(opened, point, point->line, is_lazy ? G_MAXINT : point->line, error);
	if (!sources)
		return NULL;
	g_autoptr(GArray) sites = site_array_new();
	struct line_request request = { opened, point, options,
					line_query_of(opened, options->conditions), sites };
	request.query.no_inlines = options->no_inlines;
	for (guint i = 0; i < sources->len; i++) {
		const line_source *source = sources->pdata[i];
		if (!is_lazy)
			add_line(&request, source, source->declared + point->line);
		else if (!add_matching_lines(&request, source, error))
			return NULL;
	}
	if (!sites->len && !request.fit && !is_lazy && point->kind == POINT_FILE)
		add_from_outer_functions(&request);
	go_drop_wrappers(opened, sites);
	site_array_sort(sites);
	if (request.fit != LINE_EXACT && (!options->shared || !sites->len)) {
		refuse_inexact(&request, sources, error);
		return NULL;
	}
	if (!sites->len) {
		refuse_missing(&request, error);
		return NULL;
	}
	/* An exact site alone would not be the line's count either. */
	for (guint i = 0; request.fit != LINE_EXACT && i < sites->len; i++)
		g_array_index(sites, struct site, i).is_shared = true;
	return g_steal_pointer(&sites);
}

void resolve_inlined_entries(target *opened, const struct resolve_options *options, GArray *sites)
{
	if (!opened->debug || options->no_inlines)
		return;
	struct line_query query = line_query_of(opened, options->conditions);
	inlined_entries_settle(&query, sites);
}
