/* Filters, globs and lists. The input is a filter, a newline and a name. */
#include <fnmatch.h>
#include <string.h>

#include "base/filter.h"
#include "base/glob.h"
#include "base/lines.h"
#include "tests/fuzz/fuzz.h"

/* A pattern that matches only @text, also as a term of a filter. */
static char *glob_escape(const char *text)
{
	GString *out = g_string_new(NULL);
	for (const char *at = text; *at; at++) {
		if (strchr("*?[\\!&|()", *at) || g_ascii_isspace(*at))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
	return g_string_free(out, FALSE);
}

static void check_glob(const char *pattern, const char *name)
{
	bool matches = glob_match(pattern, name);
	/* fnmatch() has [:alpha:] and the like, and fails on an open class or a last backslash. */
	const char *open = strrchr(pattern, '[');
	bool comparable = !strchr(pattern, '\\') && !strpbrk(pattern, ":.=") &&
			  (!open || (strlen(open) > 3 && strchr(open + 3, ']')));
	if (comparable && strlen(pattern) < 32)
		g_assert_cmpint(matches, ==, !fnmatch(pattern, name, 0));
	glob_match_line(pattern, name, strlen(name));

	g_autofree char *escaped = glob_escape(name);
	g_assert_false(glob_is_pattern(escaped));
	g_assert_true(glob_match(escaped, name));
	g_autoptr(filter) exact = filter_new(escaped, NULL);
	g_assert_true(!*name || (exact && filter_match(exact, name)));
}

static void check_filter(const char *text, const char *name)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(filter) plain = filter_new(text, &error);
	g_assert_true(!plain != !error);
	if (!plain || g_str_has_suffix(text, "\\"))
		return;
	g_autofree char *opposite = g_strdup_printf("!(%s)", text);
	g_autoptr(filter) negated = filter_new(opposite, NULL);
	if (negated)
		g_assert_cmpint(filter_match_event(plain, "probe", name), !=,
				filter_match_event(negated, "probe", name));
}

static void check_lines(const char *data, size_t size)
{
	g_autoptr(GArray) lines = lines_split("input", data, size, NULL);
	for (guint i = 0; lines && i < lines->len; i++) {
		const char *text = g_array_index(lines, struct numbered_line, i).text;
		g_assert_true(*text && !strpbrk(text, "\r\n"));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, MIN(size, FILTER_MOST_BYTES / 4));
	char *name = text;
	strsep(&name, "\n");
	check_glob(text, name ? name : "");
	check_filter(text, name ? name : "");
	check_lines((const char *)data, size);
	return 0;
}
