#include "probe/resolve/lines.h"
#include "base/error.h"
#include "probe/list/listings.h"
#include "probe/plan/sites.h"
#include "probe/resolve/function.h"
#include "probe/resolve/resolve.h"

static void line_listing_free(void *data)
{
	struct line_listing *listing = data;
	g_free(listing->function);
	source_text_free(listing->text);
	g_clear_pointer(&listing->probeable, g_array_unref);
	g_free(listing);
}

struct line_check {
	target *opened;
	const struct plan_options *options;
};

static bool site_can_be_probed(const struct site *site, void *data)
{
	const struct line_check *check = data;
	if (check->options->no_inlines && !die_equal(&site->frame, &site->function))
		return false;
	return site_is_allowed(check->opened, site_place(site), check->options, NULL);
}

static bool add_listing(target *opened, const line_range *range, const line_source *source,
			const struct plan_options *options, GPtrArray *listings, GError **error)
{
	struct line_listing *listing = g_new0(struct line_listing, 1);
	g_ptr_array_add(listings, listing);
	listing->text = source_text_read(opened, source, error);
	if (!listing->text)
		return false;
	unsigned count = listing->text->lines->len;
	listing->path = source->path;
	listing->base = source->declared;
	listing->first = MAX(source->declared + range->first, 1);
	listing->last = MIN(count, source->declared + range->last);
	if (source->declared) {
		listing->function = site_function_name(
			opened, &g_array_index(source->instances, struct site, 0));
		if (range->last == LINE_RANGE_OPEN)
			listing->last = MIN(count, source_text_function_end(listing->text,
									    opened->debug, source));
	}
	if (listing->first > count) {
		error_set(error, ERROR_NOT_FOUND, "%s has only %u lines, and line %u is wanted",
			  listing->text->path, count, listing->first);
		return error_hint(
			error,
			"If it is not the source of this build, give the right folder with -s.");
	}
	if (listing->first > listing->last)
		return error_set(error, ERROR_NOT_FOUND, "%s ends at its line %u", range->function,
				 listing->last - source->declared);
	struct line_query query = line_query_of(opened, options->conditions);
	query.no_inlines = options->no_inlines;
	struct line_filter wanted = { options->shared, site_can_be_probed,
				      &(struct line_check){ opened, options } };
	listing->probeable =
		line_source_lines(&query, source, listing->first, listing->last, &wanted);
	return true;
}

static GPtrArray *find_sources(target *opened, const line_range *range, GError **error)
{
	if (!range->function)
		return resolve_file(opened, range->file, range->first, range->last, error);
	struct function_query query = { range->function, range->pattern, range->file };
	g_autoptr(GArray) instances = resolve_instances(opened, &query, error);
	return instances ? line_sources_of_functions(instances) : NULL;
}

static int compare_listings(const void *left, const void *right)
{
	const struct line_listing *a = *(void *const *)left;
	const struct line_listing *b = *(void *const *)right;
	int order = strcmp(a->path, b->path);
	return order ? order : (a->first > b->first) - (a->first < b->first);
}

GPtrArray *line_listings_new(target *opened, const line_range *range,
			     const struct plan_options *options, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GPtrArray) sources = find_sources(opened, range, &cause);
	if (!sources && range->alternative) {
		range = range->alternative;
		sources = find_sources(opened, range, NULL);
	}
	if (!sources) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func(line_listing_free);
	for (guint i = 0; i < sources->len; i++)
		if (!add_listing(opened, range, sources->pdata[i], options, listings, error))
			return NULL;
	g_ptr_array_sort(listings, compare_listings);
	if (listings->len)
		return g_steal_pointer(&listings);
	error_set(error, ERROR_NOT_FOUND, "the debug info does not say where '%s' is declared",
		  range->function);
	return NULL;
}
