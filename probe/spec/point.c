/* Reads where a probe goes. */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/number.h"

static bool hint_forms(GError **error)
{
	return error_hint(error, "A point is FUNC[@FILE][+OFFSET|:LINE|%%return|;PATTERN], "
				 "FILE:LINE, FILE;PATTERN, 0xADDRESS or %%PROVIDER:MARKER.");
}

/* A pattern in quotes may hold blanks. Without blanks the quotes are part of it, as in perf. */
static const char *quoted_lazy_end(const char *start)
{
	if (*start != '"')
		return NULL;
	bool blank = false;
	for (const char *at = start + 1; *at; at++) {
		if (*at == '"' && is_token_end(at[1]))
			return blank ? at : NULL;
		at += *at == '\\' && at[1];
		blank |= g_ascii_isspace(*at);
	}
	return NULL;
}

/* Blanks mean nothing in the pattern and are dropped, so it prints as one word. */
static bool scan_lazy(const char **at, struct probe_point *point, GError **error)
{
	const char *quote = quoted_lazy_end(*at);
	const char *next = *at + (quote != NULL);
	g_autoptr(GString) pattern = g_string_new(NULL);
	for (; quote ? next < quote : !is_token_end(*next); next++) {
		bool escaped = *next == '\\';
		if (escaped && !*++next)
			return error_set(error, ERROR_USAGE, "nothing follows the \\ in '%s'", *at);
		if (g_ascii_isspace(*next))
			continue;
		if (escaped || (*next == '"' && !pattern->len))
			g_string_append_c(pattern, '\\');
		g_string_append_c(pattern, *next);
	}
	if (!pattern->len) {
		error_set(error, ERROR_USAGE, "a pattern must follow the ;");
		return error_hint(error,
				  "It is a glob for a whole line, as in 'schedule;rq=cpu_rq*'.");
	}
	*at = next + (quote != NULL);
	point->lazy = g_strdup(pattern->str);
	return true;
}

static bool scan_point_line(const char **at, struct probe_point *point, GError **error)
{
	const char *start = *at;
	if (scan_line(at, &point->line, error)) {
		if (**at != '-')
			return true;
		error_set(error, ERROR_USAGE, "a probe goes on one line, not on '%.*s'",
			  token_length(start), start);
		return error_hint(error, "Give a probe for each line. A range is for -L.");
	}
	if (point->function && is_word_byte(*start) && !g_ascii_isdigit(*start))
		return error_hint(error,
				  "Write GROUP:EVENT=POINT to name an event, -m MODULE for a "
				  "module, and %%PROVIDER:MARKER for an SDT marker.");
	return hint_forms(error);
}

static bool hint_frame(GError **error)
{
	return error_hint(error, "A frame of a stack trace is FUNC+OFFSET/SIZE [MODULE], as in "
				 "'xfs_file_open+0x1a/0xa0 [xfs]'.");
}

static bool scan_module(const char **at, struct point_frame *frame, GError **error)
{
	const char *start = skip_blanks(*at);
	if (*start != '[')
		return true;
	const char *end =
		start + 1 + strspn(start + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
	size_t digits = *end == ' ' ? strspn(end + 1, G_CSET_DIGITS "abcdef") : 0;
	const char *close = digits ? end + 1 + digits : end;
	if (end == start + 1 || *close != ']') {
		error_set(error, ERROR_USAGE, "'%.*s' is not a module's name in brackets",
			  token_length(start), start);
		return hint_frame(error);
	}
	frame->module = g_strndup(start + 1, (size_t)(end - start - 1));
	frame->build_id = digits ? g_strndup(end + 1, digits) : NULL;
	*at = close + 1;
	return true;
}

static bool scan_frame(const char **at, struct probe_point *point, GError **error)
{
	const char *start = (*at)++;
	if (!number_take(at, &point->frame.size) || !point->frame.size ||
	    point->frame.size < point->offset) {
		error_set(error, ERROR_USAGE,
			  "'%.*s' is not the size of a function that has that offset",
			  token_length(start), start);
		return hint_frame(error);
	}
	return scan_module(at, &point->frame, error);
}

static bool scan_position(const char **at, struct probe_point *point, GError **error)
{
	const char *start = (*at)++;
	switch (*start) {
	case ':':
		point->position = POSITION_LINE;
		return scan_point_line(at, point, error);
	case ';':
		point->position = POSITION_LAZY;
		return scan_lazy(at, point, error);
	case '+':
		point->position = POSITION_OFFSET;
		if (number_take(at, &point->offset))
			return **at != '/' || scan_frame(at, point, error);
		error_set(error, ERROR_USAGE, "'%.*s' is not an offset", token_length(start),
			  start);
		return error_hint(error,
				  "Write a number of bytes, as in vfs_read+5 or vfs_read+0x1c.");
	default:
		point->position = POSITION_RETURN;
		if (g_str_has_prefix(*at, "return") && !is_word_byte((*at)[strlen("return")])) {
			*at += strlen("return");
			return true;
		}
		error_set(error, ERROR_USAGE, "unknown suffix '%.*s'", token_length(start), start);
		return error_hint(error,
				  "The only one is %%return. Write \\%% for a %% in a name.");
	}
}

static bool scan_suffix(const char **at, struct probe_point *point, GError **error)
{
	if (**at == '@') {
		if (point->file) {
			error_set(error, ERROR_USAGE, "the point names a second file: '%.*s'",
				  token_length(*at), *at);
			return error_hint(error, "Write \\@ for an @ in a name.");
		}
		*at += (*at)[1] == '@' ? 2 : 1; /* As nm prints a symbol's default version. */
		point->file = scan_file(at, error);
		return point->file;
	}
	if (!strchr(":;+%", **at)) {
		error_set(error, ERROR_USAGE, "the point has text left over: '%.*s'",
			  token_length(*at), *at);
		return hint_forms(error);
	}
	if (point->position != POSITION_ENTRY) {
		error_set(error, ERROR_USAGE,
			  "'%.*s' is one too many: a point takes only one of +OFFSET, :LINE, "
			  "%%return and ;PATTERN",
			  token_length(*at), *at);
		return hint_forms(error);
	}
	return scan_position(at, point, error);
}

static bool make_address(struct probe_point *point, const char *typed, GError **error)
{
	const char *at = typed;
	if (g_ascii_strncasecmp(typed, "0x", 2) != 0 || !number_take(&at, &point->address) || *at) {
		error_set(error, ERROR_USAGE, "'%s' is neither a function nor an address", typed);
		return error_hint(error, "An address is 0x and up to 16 hex digits.");
	}
	if (point->file ||
	    (point->position != POSITION_ENTRY && point->position != POSITION_RETURN))
		return error_set(error, ERROR_USAGE, "only %%return may follow the address %s",
				 typed);
	point->kind = POINT_ADDRESS;
	g_clear_pointer(&point->function, g_free);
	return true;
}

static bool is_at_source(const struct probe_point *point)
{
	return point->position == POSITION_LAZY ||
	       (point->position == POSITION_LINE && point->line);
}

static bool make_file(struct probe_point *point, GError **error)
{
	point->kind = POINT_FILE;
	if (!point->file) {
		error_set(error, ERROR_USAGE, "the probe point has no function or file");
		return hint_forms(error);
	}
	if (is_at_source(point))
		return true;
	error_set(error, ERROR_USAGE, "the file %s needs a line number from 1 up, or a pattern",
		  point->file);
	return hint_forms(error);
}

static void add_alternative(struct probe_point *point)
{
	struct probe_point *file = g_new0(struct probe_point, 1);
	file->kind = POINT_FILE;
	file->position = point->position;
	file->file = g_strdup(point->function);
	file->line = point->line;
	file->lazy = g_strdup(point->lazy);
	point->alternative = file;
}

static bool make_function(struct probe_point *point, struct scanned_name *name, GError **error)
{
	if (point->frame.size && (point->file || name->pattern)) {
		error_set(error, ERROR_USAGE, "a size belongs to one symbol, not to a %s",
			  point->file ? "name in a file" : "pattern");
		return hint_frame(error);
	}
	if (!point->file && is_at_source(point) && scanned_name_may_be_file(name))
		add_alternative(point);
	else if (g_ascii_isdigit(*name->typed))
		return make_address(point, name->typed, error);
	point->pattern = g_steal_pointer(&name->pattern);
	point->typed = g_steal_pointer(&name->typed);
	return true;
}

bool scan_point(const char **at, struct probe_point *point, GError **error)
{
	if (marker_starts(*at)) {
		point->kind = POINT_MARKER;
		return scan_marker(at, &point->marker, error);
	}
	g_auto(scanned_name) name = { 0 };
	const char *rest = *at;
	g_autofree char *file = scan_known_file(&rest);
	/* With no line after it, main.c is a function: Go has such names. */
	if (file && !is_token_end(*rest)) {
		point->file = g_steal_pointer(&file);
		*at = rest;
	} else if (!scan_function(at, &name, error)) {
		return false;
	} else if (*name.literal) {
		point->function = g_strdup(name.literal);
	}
	while (!is_token_end(**at))
		if (!scan_suffix(at, point, error))
			return false;
	return point->function ? make_function(point, &name, error) : make_file(point, error);
}
