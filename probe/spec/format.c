/* Prints what probe/spec/spec.h parses. */
#include "probe/spec/scan.h"

#include <inttypes.h>
#include <string.h>

static bool has_blank(const char *text)
{
	return text[token_length(text)];
}

static void append_file(GString *out, const char *file)
{
	const char *rest = file;
	g_autofree char *again = scan_file(&rest, NULL);
	if (!g_strcmp0(again, file) && !strchr(file, '=') && *file != '%')
		g_string_append(out, file);
	else
		append_quoted(out, file);
}

/* A file that stands alone gets an @ unless its ending tells that it is one. */
static void append_lone_file(GString *out, const char *file)
{
	if (!name_is_source_file(file))
		g_string_append_c(out, '@');
	append_file(out, file);
}

char *function_name_quote(const char *name)
{
	/* Nearly every name of a listing, which the parser would take long over. */
	if (g_ascii_isalpha(name[strspn(name, "_")]) && !strstr(name, "operator") &&
	    !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
		return g_strdup(name);
	/* The argument shows that the name ends where it should, and leaves what follows alone. */
	g_autofree char *trial = g_strconcat(name, " x", NULL);
	g_autoptr(probe_spec) spec = probe_spec_parse(trial, NULL);
	if (spec && !g_strcmp0(spec->point.function, name) && spec->argument_count == 1)
		return g_strdup(name);
	GString *out = g_string_new(NULL);
	append_quoted(out, name);
	return g_string_free(out, FALSE);
}

/* @typed is trusted only if it still spells @function: callers may change a copy of a point. */
static void append_function(GString *out, const char *function, const char *typed, const char *file)
{
	g_auto(scanned_name) name = { 0 };
	const char *rest = typed;
	bool is_current = typed && scan_function(&rest, &name, NULL) && !*rest &&
			  g_str_equal(name.literal, function);
	g_autofree char *text = is_current ? g_strdup(typed) : function_name_quote(function);
	g_string_append(out, text);
	if (file) {
		g_string_append_c(out, '@');
		append_file(out, file);
	}
}

static void append_marker(GString *out, const struct probe_marker *marker)
{
	/* The parser drops one "sdt_", so a provider that starts with it needs another. */
	const char *prefix = g_str_has_prefix(marker->provider, "sdt_") ? "sdt_" : "";
	g_string_append_printf(out, "%%%s%s:%s", prefix, marker->provider, marker->name);
	if (marker->build_id)
		g_string_append_printf(out, "@%s", marker->build_id);
	if (!marker->file)
		return;
	g_string_append_c(out, '@');
	if (has_blank(marker->file) || strpbrk(marker->file, "\"\\") ||
	    marker_is_build_id(marker->file))
		append_quoted(out, marker->file);
	else
		g_string_append(out, marker->file);
}

static void append_offset(GString *out, const struct probe_point *point)
{
	const struct point_frame *frame = &point->frame;
	if (!frame->size) {
		g_string_append_printf(out, "+%" PRIu64, point->offset);
		return;
	}
	g_string_append_printf(out, "+0x%" PRIx64 "/0x%" PRIx64, point->offset, frame->size);
	if (frame->module)
		g_string_append_printf(out, " [%s%s%s]", frame->module, frame->build_id ? " " : "",
				       frame->build_id ? frame->build_id : "");
}

static void append_position(GString *out, const struct probe_point *point)
{
	switch (point->position) {
	case POSITION_ENTRY:
		break;
	case POSITION_OFFSET:
		append_offset(out, point);
		break;
	case POSITION_LINE:
		g_string_append_printf(out, ":%u", point->line);
		break;
	case POSITION_LAZY:
		g_string_append_printf(out, ";%s", point->lazy);
		break;
	case POSITION_RETURN:
		g_string_append(out, "%return");
		break;
	}
}

static void append_point(GString *out, const struct probe_point *point)
{
	switch (point->kind) {
	case POINT_FUNCTION:
		append_function(out, point->function, point->typed, point->file);
		break;
	case POINT_FILE:
		append_lone_file(out, point->file);
		break;
	case POINT_ADDRESS:
		g_string_append_printf(out, "0x%" PRIx64, point->address);
		break;
	case POINT_MARKER:
		append_marker(out, &point->marker);
		break;
	}
	append_position(out, point);
}

char *probe_argument_format_value(const struct probe_argument *argument)
{
	return argument->value ? term_format(argument->value) : g_strdup(argument->base);
}

static void append_argument(GString *out, const struct probe_argument *argument)
{
	if (argument->name)
		g_string_append_printf(out, "%s=", argument->name);
	g_autofree char *value = probe_argument_format_value(argument);
	g_string_append(out, value);
	g_autofree char *type = argument->reading ? g_strdup(reading_name(argument->reading))
						  : fetch_type_format(&argument->type);
	if (type)
		g_string_append_printf(out, ":%s", type);
	if (argument->user)
		g_string_append(out, "@user");
}

char *probe_point_format(const struct probe_point *point)
{
	GString *out = g_string_new(NULL);
	append_point(out, point);
	return g_string_free(out, FALSE);
}

char *probe_argument_format(const struct probe_argument *argument)
{
	GString *out = g_string_new(NULL);
	append_argument(out, argument);
	return g_string_free(out, FALSE);
}

char *probe_spec_format(const probe_spec *spec)
{
	GString *out = g_string_new(NULL);
	if (spec->group)
		g_string_append_printf(out, "%s:", spec->group);
	if (spec->event)
		g_string_append_printf(out, "%s=", spec->event);
	size_t point_start = out->len;
	append_point(out, &spec->point);
	size_t point_end = out->len;
	for (unsigned i = 0; i < spec->argument_count; i++) {
		g_string_append_c(out, ' ');
		append_argument(out, &spec->arguments[i]);
	}
	/* A second blank keeps "f(int)" from taking in an argument called const, and the like. */
	g_auto(scanned_name) name = { 0 };
	const char *rest = out->str + point_start;
	if (spec->point.function &&
	    (!scan_function(&rest, &name, NULL) || rest > out->str + point_end))
		g_string_insert_c(out, (gssize)point_end, ' ');
	return g_string_free(out, FALSE);
}

char *line_range_format(const line_range *range)
{
	GString *out = g_string_new(NULL);
	if (range->function)
		append_function(out, range->function, range->typed, range->file);
	else
		append_lone_file(out, range->file);
	if (range->first || range->last != LINE_RANGE_OPEN)
		g_string_append_printf(out, ":%u", range->first);
	if (range->last != LINE_RANGE_OPEN)
		g_string_append_printf(out, "-%u", range->last);
	return g_string_free(out, FALSE);
}
