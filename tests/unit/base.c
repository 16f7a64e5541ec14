#include <errno.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/similar.h"
#include "base/text.h"

static void test_printable(void)
{
	g_autofree char *text = text_printable("a\n\033[0m\xff\xc3\xa9\xc2\x9b");
	g_assert_cmpstr(text, ==, "a\\x0a\\x1b[0m\\xff\xc3\xa9\\xc2\\x9b");
}

static void test_error_lines(void)
{
	g_autoptr(GError) error = NULL;
	error_set_errno(&error, ENOENT, "cannot open %s", "a\nb");
	error_hint(&error, "Try %d", 2);
	g_assert_true(error_is(error, ERROR_NOT_FOUND));
	g_assert_cmpstr(error->message, ==,
			"cannot open a\\x0ab: No such file or directory\n  Try 2");
}

static void test_similar_keeps_the_nearest(void)
{
	struct similar similar = similar_start("plian");
	const char *names[] = { "plans", "main", "plain", "explain", "plain" };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		similar_offer(&similar, names[i]);
	g_assert_cmpuint(similar.count, ==, 1);
	g_assert_cmpstr(similar.names[0], ==, "plain");
}

static void test_reader_stops_at_the_end(void)
{
	const uint8_t data[] = { 0xe5, 0x8e, 0x26, 0x7f, 0xfe, 0xff, 0x80 };
	struct reader reader = reader_start((struct bytes){ data, sizeof(data) }, 0);
	g_assert_cmpuint(reader_uleb(&reader), ==, 624485);
	g_assert_cmpint(reader_sleb(&reader), ==, -1);
	g_assert_cmpint(reader_int(&reader, 2), ==, -2);
	g_assert_false(reader.failed);
	g_assert_cmpuint(reader_uleb(&reader), ==, 0);
	g_assert_true(reader.failed);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/text/printable", test_printable);
	g_test_add_func("/error/lines", test_error_lines);
	g_test_add_func("/similar/nearest", test_similar_keeps_the_nearest);
	g_test_add_func("/reader/end", test_reader_stops_at_the_end);
	return g_test_run();
}
