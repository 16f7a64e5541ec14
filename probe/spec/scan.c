/* Quotes, file names and line numbers. */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/number.h"

bool spec_check_length(const char *text, GError **error)
{
	return strlen(text) <= SPEC_MOST_BYTES ||
	       error_set(error, ERROR_LIMIT, "'%.40s...' is longer than the limit of %d bytes",
			 text, SPEC_MOST_BYTES);
}

char *scan_quoted(const char **at, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *next = *at + 1;
	for (; *next != '"'; next++) {
		if (*next == '\\' && (next[1] == '"' || next[1] == '\\'))
			next++;
		if (!*next) {
			error_set(error, ERROR_USAGE, "the closing \" is missing in '%s'", *at);
			return NULL;
		}
		g_string_append_c(text, *next);
	}
	if (!text->len) {
		error_set(error, ERROR_USAGE, "there is no name between the quotes");
		return NULL;
	}
	*at = next + 1;
	return g_strdup(text->str);
}

static bool ends_file(const char *at)
{
	return is_token_end(*at) || strchr(":;@", *at) || g_str_has_prefix(at, "%return");
}

static bool may_be_offset(const char *at)
{
	return *at == '+' && g_ascii_isdigit(at[1]);
}

/* The +3 of p-1.2+3/main.c is no offset, as a source file's ending is yet to come. */
static const char *last_source_ending(const char *at)
{
	const char *last = at;
	for (const char *dot = NULL;; at++) {
		bool ends = ends_file(at);
		if (dot && (ends || may_be_offset(at))) {
			g_autofree char *ending = g_strndup(dot, (gsize)(at - dot));
			last = name_is_source_file(ending) ? at : last;
			dot = NULL;
		}
		if (ends)
			return last;
		at += *at == '\\' && at[1];
		dot = *at == '.' ? at : dot;
	}
}

char *scan_file(const char **at, GError **error)
{
	if (**at == '"')
		return scan_quoted(at, error);
	g_autoptr(GString) file = g_string_new(NULL);
	const char *ending = last_source_ending(*at);
	while (!ends_file(*at) &&
	       (*at < ending || !may_be_offset(*at) || g_str_has_suffix(file->str, "c+"))) {
		if (**at == '\\' && !*++*at) {
			error_set(error, ERROR_USAGE, "nothing follows the \\ after '%s'",
				  file->str);
			return NULL;
		}
		g_string_append_c(file, *(*at)++);
	}
	if (file->len)
		return g_strdup(file->str);
	error_set(error, ERROR_USAGE, "a source file must follow the @");
	error_hint(error, "Write FUNCTION@FILE, as in vfs_read@fs/read_write.c.");
	return NULL;
}

bool name_is_source_file(const char *name)
{
	static const char *const endings[] = {
		"c", "h",   "cc",  "cpp", "cxx", "c++", "C", "hh",  "hpp", "hxx", "h++",
		"H", "tcc", "ipp", "inl", "inc", "S",	"s", "asm", "rs",  "go",  NULL,
	};
	const char *dot = strrchr(name, '.');
	return dot && g_strv_contains(endings, dot + 1);
}

char *scan_known_file(const char **at)
{
	const char *rest = *at;
	g_autofree char *file = scan_file(&rest, NULL);
	/* The standard headers, such as c++/12/vector, have no ending. */
	bool is_header = file && strstr(file, "c++") && strchr(file, '/');
	if (!file || !(is_header || name_is_source_file(file)) || g_str_has_prefix(rest, "::") ||
	    !(is_token_end(*rest) || *rest == ':' || *rest == ';'))
		return NULL;
	*at = rest;
	return g_steal_pointer(&file);
}

bool scan_line(const char **at, unsigned *line, GError **error)
{
	const char *start = *at;
	uint64_t number;
	if (number_take(at, &number) && number < LINE_RANGE_OPEN) {
		*line = (unsigned)number;
		return true;
	}
	if (is_token_end(*start))
		return error_set(error, ERROR_USAGE, "a line number is missing at the end");
	return error_set(error, ERROR_USAGE, "'%.*s' is not a line number", token_length(start),
			 start);
}

void append_quoted(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (const char *at = text; *at; at++) {
		if (*at == '"' || *at == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at);
	}
	g_string_append_c(out, '"');
}
