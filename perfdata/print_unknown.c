#include "perfdata/print_unknown.h"

#include <glib.h>
#include <stdbool.h>

#define PRINT_LABEL "\nprint fmt: "
#define STRING "\"(?:[^\"\\\\]++|\\\\.)*+\""
#define LITERAL STRING "|'(?:[^'\\\\]|\\\\.)++'"

/* The last alternative captures a name that none of the others explains. */
static const char name_pattern[] =
	LITERAL "|(?:->|\\.|\\b(?:struct|union|enum)\\s)\\s*\\w+"     /* A member or a tag. */
		"|(?:__get_\\w+|sizeof)\\s*\\([\\w\\s*]*\\)"	      /* A field or a type. */
		"|\\([\\w\\s]++(?:\\*[\\s*]*\\)|\\)(?=\\s*[\\w(~!]))" /* A cast. */
		"|\\w++(?=\\s*\\()|\\d\\w*"			      /* A call or a number. */
		"|(?:REC|NULL|false|(?:un)?signed|char|short|int|long|(?:__)?[su]\\d+|\\w+_t)\\b"
		"|(\\w+)";
static const char entry_pattern[] = "\\{[^{}\"]*+" STRING "\\s*\\}";
static const char conversion_pattern[] = "%%|(?:0x)?%[-+ #\\d.*]*[hlLzZjt]*(?:p[[:alnum:]]*|\\w)";
/* A top-level argument: literals, nested brackets, and anything else but a comma. */
static const char argument_pattern[] =
	"(?:" LITERAL "|([({](?:" LITERAL "|(?1)|[^(){}\"']++)*+[)}])|[^,(){}\"']++)++";

struct rewrite {
	GRegex *names;
	GPtrArray *arguments; /* The text with the conversions comes first. */
	guint next;
	GString *kept; /* The arguments of the conversions that stay. */
	bool has_changed;
};

static GRegex *compile(const char *pattern)
{
	return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
}

static bool has_unknown(const struct rewrite *rewrite, const char *code)
{
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(rewrite->names, code, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		if (g_match_info_get_match_count(match) > 1)
			return true;
	return false;
}

/* The library refuses an empty table, so a nameless entry takes the place. */
static gboolean rewrite_entry(const GMatchInfo *match, GString *out, void *data)
{
	struct rewrite *rewrite = data;
	g_autofree char *entry = g_match_info_fetch(match, 0);
	bool is_unknown = has_unknown(rewrite, entry);
	g_string_append(out, is_unknown ? "{ NULL, \"\" }" : entry);
	rewrite->has_changed |= is_unknown;
	return FALSE;
}

static gboolean rewrite_conversion(const GMatchInfo *match, GString *out, void *data)
{
	struct rewrite *rewrite = data;
	g_autofree char *conversion = g_match_info_fetch(match, 0);
	guint count = !g_str_equal(conversion, "%%");
	for (const char *at = conversion; *at; at++)
		count += *at == '*';
	gsize start = rewrite->kept->len;
	for (; count && rewrite->next < rewrite->arguments->len; count--)
		g_string_append_printf(rewrite->kept, ",%s",
				       (const char *)rewrite->arguments->pdata[rewrite->next++]);
	bool is_unknown = has_unknown(rewrite, rewrite->kept->str + start);
	if (is_unknown)
		g_string_truncate(rewrite->kept, start);
	g_string_append(out, is_unknown ? "(unavailable)" : conversion);
	rewrite->has_changed |= is_unknown;
	return FALSE;
}

static char *replace(struct rewrite *rewrite, const char *pattern, const char *text,
		     GRegexEvalCallback replacement)
{
	g_autoptr(GRegex) regex = compile(pattern);
	return g_regex_replace_eval(regex, text, -1, 0, 0, replacement, rewrite, NULL);
}

static GPtrArray *split_arguments(const char *code)
{
	GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GRegex) regex = compile(argument_pattern);
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(regex, code, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_ptr_array_add(arguments, g_match_info_fetch(match, 0));
	return arguments;
}

char *print_format_without_unknowns(const char *format)
{
	const char *label = strstr(format, PRINT_LABEL);
	if (!label)
		return NULL;
	const char *code = label + strlen(PRINT_LABEL);
	g_autoptr(GRegex) names = compile(name_pattern);
	g_autoptr(GString) kept = g_string_new(NULL);
	struct rewrite rewrite = { .names = names, .next = 1, .kept = kept };
	g_autofree char *known_entries = replace(&rewrite, entry_pattern, code, rewrite_entry);
	g_autoptr(GPtrArray) arguments = split_arguments(known_entries ? known_entries : code);
	if (!arguments->len)
		return NULL;
	rewrite.arguments = arguments;
	g_autofree char *text =
		replace(&rewrite, conversion_pattern, arguments->pdata[0], rewrite_conversion);
	if (!text || !rewrite.has_changed)
		return NULL;
	return g_strdup_printf("%.*s%s%s\n", (int)(code - format), format, text, kept->str);
}
