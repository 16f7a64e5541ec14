#include <fnmatch.h>
#include <string.h>

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"
#include "base/lines.h"

static char *random_text(GRand *random, const char *const *pieces)
{
	GString *text = g_string_new(NULL);
	int count = (int)g_strv_length((char **)pieces);
	for (int left = g_rand_int_range(random, 0, 6); left; left--)
		g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
	return g_string_free(text, FALSE);
}

static void test_globs_agree_with_fnmatch(void)
{
	static const char *const elements[] = { "a",	"b",	"*",	"?",   "[a-b]", "[!a]",
						"[]a]", "[a-]", "[^b]", "\\*", NULL };
	static const char *const bytes[] = { "a", "b", "c", "*", "]", "-", NULL };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 50000; i++) {
		g_autofree char *pattern = random_text(random, elements);
		g_autofree char *text = random_text(random, bytes);
		if (glob_match(pattern, text) != !fnmatch(pattern, text, 0))
			g_error("'%s' on '%s'", pattern, text);
	}
}

static void test_lazy_match_ignores_blanks(void)
{
	const char line[] = "\trq = cpu_rq(cpu);\r";
	g_assert_true(glob_match_line("rq=cpu_rq*", line, strlen(line)));
	g_assert_true(glob_match_line("*(cpu) ;", line, strlen(line)));
	g_assert_false(glob_match_line("cpu_rq*", line, strlen(line)));
}

static bool matches(const char *text, const char *event)
{
	g_autoptr(filter) parsed = filter_new(text, NULL);
	g_assert_nonnull(parsed);
	return filter_match_event(parsed, "probe", event);
}

static void test_operators_bind_as_in_c(void)
{
	static const char *const names[] = { "", "a", "b", "c", "ab", "ac", "bc", "abc" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *name = names[i];
		bool a = strchr(name, 'a');
		bool b = strchr(name, 'b');
		bool c = strchr(name, 'c');
		g_assert_cmpint(matches("*a*|*b*&*c*", name), ==, a || (b && c));
		g_assert_cmpint(matches("!*a* & *b* | *c*", name), ==, (!a && b) || c);
		g_assert_cmpint(matches("!(*a* | !*b*) & !!*c*", name), ==, !(a || !b) && c);
		g_assert_cmpint(matches("!(!(*a* & *b*))", name), ==, a && b);
	}
}

static void test_a_colon_names_the_group(void)
{
	g_assert_true(matches("probe:vfs_*", "vfs_read"));
	g_assert_false(matches("other:*", "vfs_read"));
	g_assert_false(matches("probe*", "vfs_read"));
}

static void test_bad_filters(void)
{
	g_autofree char *deep = g_strnfill(FILTER_MOST_DEPTH + 1, '(');
	g_autofree char *large = g_strnfill(FILTER_MOST_BYTES + 1, 'a');
	const char *const examples[][2] = {
		{ "", "missing at the end" },
		{ "a b", "column 3" },
		{ "a &", "missing at the end" },
		{ "(a", ") is missing" },
		{ "a)", "no (" },
		{ deep, "at most 64" },
		{ large, "at most 16384" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autoptr(GError) error = NULL;
		g_assert_null(filter_new(examples[i][0], &error));
		g_assert_nonnull(strstr(error->message, examples[i][1]));
	}
}

static void test_lines_as_people_save_them(void)
{
	const char data[] = "\xef\xbb\xbf one \r\n\r\n# no\n\ttwo x\rthree";
	g_autoptr(GArray) lines = lines_split("list", data, strlen(data), NULL);
	const struct numbered_line expected[] = { { 1, "one" }, { 4, "two x" }, { 5, "three" } };
	g_assert_cmpuint(lines->len, ==, G_N_ELEMENTS(expected));
	for (guint i = 0; i < lines->len; i++) {
		const struct numbered_line *line = &g_array_index(lines, struct numbered_line, i);
		g_assert_cmpuint(line->number, ==, expected[i].number);
		g_assert_cmpstr(line->text, ==, expected[i].text);
	}
}

static void test_lines_refuse_what_is_no_list(void)
{
	g_autoptr(GError) error = NULL;
	g_assert_null(lines_split("list",
				  "\xff\xfe"
				  "a",
				  4, &error));
	g_assert_nonnull(strstr(error->message, "UTF-16"));
	g_clear_error(&error);
	g_assert_null(lines_read("/dev/zero", &error));
	g_assert_true(error_is(error, ERROR_LIMIT));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/glob/fnmatch", test_globs_agree_with_fnmatch);
	g_test_add_func("/glob/lazy", test_lazy_match_ignores_blanks);
	g_test_add_func("/filter/operators", test_operators_bind_as_in_c);
	g_test_add_func("/filter/group", test_a_colon_names_the_group);
	g_test_add_func("/filter/mistakes", test_bad_filters);
	g_test_add_func("/lines/saved", test_lines_as_people_save_them);
	g_test_add_func("/lines/refused", test_lines_refuse_what_is_no_list);
	return g_test_run();
}
