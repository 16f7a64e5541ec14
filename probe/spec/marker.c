/* Reads an SDT marker: %[PROVIDER:]NAME[@FILE|@BUILDID] or sdt_PROVIDER:NAME[@...]. */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"

#define GROUP_PREFIX "sdt_"

enum {
	BUILD_ID_LEAST_DIGITS = 8,
	BUILD_ID_MOST_DIGITS = 64,
};

/* The end of the glob at @at. */
static const char *glob_end(const char *at)
{
	while (!is_token_end(*at) && !strchr(":@=%;+", *at) && !(at[0] == '\\' && !at[1]))
		at += *at == '\\' ? 2 : 1;
	return at;
}

bool marker_starts(const char *text)
{
	if (*text == '%')
		return !g_str_has_prefix(text, "%return") || !is_token_end(text[strlen("%return")]);
	/* sdt_init:3 is a line and sdt_ns::f is C++. */
	const char *end = glob_end(text);
	return g_str_has_prefix(text, GROUP_PREFIX) && *end == ':' && glob_end(end + 1) > end + 1 &&
	       !g_ascii_isdigit(end[1]);
}

bool marker_is_build_id(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");
	return is_token_end(text[digits]) && digits >= BUILD_ID_LEAST_DIGITS &&
	       digits <= BUILD_ID_MOST_DIGITS;
}

static char *scan_glob(const char **at)
{
	const char *start = *at;
	*at = glob_end(start);
	return g_strndup(start, (gsize)(*at - start));
}

static bool scan_source(const char **at, struct probe_marker *marker, GError **error)
{
	if (**at == '"') {
		marker->file = scan_quoted(at, error);
		return marker->file;
	}
	if (marker_is_build_id(*at)) {
		marker->build_id = g_ascii_strdown(*at, token_length(*at));
		*at += strlen(marker->build_id);
		return true;
	}
	GString *file = g_string_new(NULL);
	for (; !is_token_end(**at); (*at)++) {
		*at += **at == '\\' && (*at)[1];
		g_string_append_c(file, **at);
	}
	marker->file = g_string_free(file, FALSE);
	return *marker->file ||
	       error_set(error, ERROR_USAGE, "a file or build ID must follow the marker's @");
}

bool scan_marker(const char **at, struct probe_marker *marker, GError **error)
{
	const char *start = *at;
	*at += **at == '%';
	if (*glob_end(*at) == ':') {
		*at += g_str_has_prefix(*at, GROUP_PREFIX) ? strlen(GROUP_PREFIX) : 0;
		marker->provider = scan_glob(at);
		(*at)++;
	} else {
		marker->provider = g_strdup("*");
	}
	marker->name = scan_glob(at);
	/* perf's cache lists a marker as %sdt_PROVIDER:NAME=NAME. */
	if (**at == '=' && g_str_has_prefix(*at + 1, marker->name))
		*at += 1 + strlen(marker->name);
	if (**at == '@') {
		(*at)++;
		if (!scan_source(at, marker, error))
			return false;
	}
	if (*marker->provider && *marker->name && is_token_end(**at))
		return true;
	error_set(error, ERROR_USAGE, "bad SDT marker '%.*s'", token_length(start), start);
	return error_hint(error,
			  "Write %%PROVIDER:NAME, and if you like @FILE or @BUILDID. A marker "
			  "takes no offset, line or %%return.");
}
