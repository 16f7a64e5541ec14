/* Asks a build of tests/fixtures/sample.c everything that kp probe can. Any answer will do. */
#pragma once

#include "probe/list/listings.h"

static inline void ask_about(target *opened, const char *text)
{
	struct plan_options options = { .most_sites = 64 };
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_spec) spec = probe_spec_parse(text, &error);
	g_assert_no_error(error);
	g_autoptr(probe_plan) plan = probe_plan_new(opened, spec, &options, &error);
	g_assert_true(!plan != !error);
	if (plan)
		g_ptr_array_unref(probe_plan_warnings(plan));
	g_clear_error(&error);
	if (spec->argument_count)
		return;
	struct variable_query query = { &spec->point, .externs = true, .ranges = true };
	g_autoptr(GPtrArray) listings = variable_listings_new(opened, &query, &options, &error);
	g_assert_true(!listings != !error);
}

static inline void ask_for_lines(target *opened, const char *text)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(line_range) range = line_range_parse(text, NULL);
	g_autoptr(GPtrArray) listings =
		line_listings_new(opened, range, &(struct plan_options){ 0 }, &error);
	g_assert_true(!listings != !error);
}

static inline void ask_everything(enum image_kind kind, const char *path)
{
	static const char *const specs[] = {
		"* $vars",
		"work item->next->name[1][2] item->low item[0] pair.second",
		"work%return $retval count",
		"work:5 count local[1] shared.colour",
		"work:6 own",
		"work+4 $params",
		"sample.c:30 value",
		"work;keep*",
		"shapes::box<short>::area this->id",
		"twice",
		"wrok",
	};
	struct search search = { .vmlinux = kind == IMAGE_KERNEL ? path : NULL,
				 .source = TESTS_FOLDER "/fixtures",
				 .local_only = true };
	g_autoptr(GError) error = NULL;
	g_autoptr(target) opened =
		target_open(kind, kind == IMAGE_KERNEL ? NULL : path, &search, &error);
	g_assert_true(!opened != !error);
	if (!opened)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++)
		ask_about(opened, specs[i]);
	ask_for_lines(opened, "work");
	ask_for_lines(opened, "sample.c");
	g_array_unref(function_listing_new(opened, NULL, true));
}
