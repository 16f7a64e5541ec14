/* Every field of a parsed spec as text, written without the printers that the tests judge. */
#pragma once

#include <inttypes.h>

#include "probe/spec/spec.h"

static inline void parts_add(GString *out, const char *key, const char *value)
{
	if (value)
		g_string_append_printf(out, "%s%s=«%s»", out->len ? " " : "", key, value);
}

static inline void parts_add_point(GString *out, const struct probe_point *point)
{
	parts_add(out, "function", point->function);
	parts_add(out, "pattern", point->pattern);
	parts_add(out, "file", point->file);
	parts_add(out, "provider", point->marker.provider);
	parts_add(out, "marker", point->marker.name);
	parts_add(out, "in", point->marker.file);
	parts_add(out, "id", point->marker.build_id);
	parts_add(out, "lazy", point->lazy);
	if (point->kind == POINT_ADDRESS)
		g_string_append_printf(out, "address=%" PRIx64, point->address);
	if (point->position == POSITION_OFFSET)
		g_string_append_printf(out, " offset=%" PRIu64, point->offset);
	if (point->position == POSITION_LINE)
		g_string_append_printf(out, " line=%u", point->line);
	if (point->position == POSITION_RETURN)
		g_string_append(out, " return");
	if (point->alternative)
		parts_add(out, "or-file", point->alternative->file);
}

/* Each node follows its operands. The name that it all starts from is the argument's base. */
static inline void parts_add_node(GString *out, const term *tree, const term *root)
{
	static const char *const kinds[] = {
		"name",	 "result", "number", "sizeof", "arrow",	 "dot",	     "element",	    "slice",
		"entry", "unary",  "cast",   "binary", "choice", "this_cpu", "container_of"
	};
	int64_t index;
	bool is_fixed = tree->kind == TERM_INDEX && term_as_index(tree->operands[1], &index);
	for (int i = 0; i < (is_fixed ? 1 : MAX_TERM_OPERANDS) && tree->operands[i]; i++)
		parts_add_node(out, tree->operands[i], root);
	if (is_fixed)
		g_string_append_printf(out, " index=%" PRId64, index);
	else if (tree->kind == TERM_NUMBER || tree->number)
		g_string_append_printf(out, " %s=%" PRIu64 "%s%s", kinds[tree->kind], tree->number,
				       tree->is_unsigned ? "u" : "", tree->is_long ? "l" : "");
	else if (tree->text && tree != root)
		parts_add(out, kinds[tree->kind], tree->text);
	else if (tree != root || tree->kind == TERM_SIZEOF)
		g_string_append_printf(out, " %s", kinds[tree->kind]);
	parts_add(out, "of", tree->type);
	if (tree->stars)
		g_string_append_printf(out, " stars=%u", tree->stars);
}

static inline void parts_add_argument(GString *out, const struct probe_argument *argument)
{
	static const char *const kinds[] = { "variable", "params", "vars", "retval", "raw" };
	const struct fetch_type *type = &argument->type;
	g_string_append(out, " |");
	parts_add(out, "name", argument->name);
	parts_add(out, kinds[argument->kind], argument->base);
	if (argument->value)
		parts_add_node(out, argument->value, term_root(argument->value));
	if (argument->reading)
		parts_add(out, "as", reading_name(argument->reading));
	if (type->kind)
		g_string_append_printf(out, " type=%c,%u,%u,%u,%u", "-usxbcSUyYdD"[type->kind],
				       type -> bits, type -> width, type -> shift, type -> count);
	if (argument->user)
		g_string_append(out, " user");
}

static inline char *spec_parts(const probe_spec *spec)
{
	GString *out = g_string_new(NULL);
	parts_add(out, "group", spec->group);
	parts_add(out, "event", spec->event);
	parts_add_point(out, &spec->point);
	for (unsigned i = 0; i < spec->argument_count; i++)
		parts_add_argument(out, &spec->arguments[i]);
	return g_string_free(out, FALSE);
}

static inline char *range_parts(const line_range *range)
{
	GString *out = g_string_new(NULL);
	parts_add(out, "function", range->function);
	parts_add(out, "pattern", range->pattern);
	parts_add(out, "file", range->file);
	g_string_append_printf(out, " first=%u", range->first);
	if (range->last != LINE_RANGE_OPEN)
		g_string_append_printf(out, " last=%u", range->last);
	if (range->alternative)
		parts_add(out, "or-file", range->alternative->file);
	return g_string_free(out, FALSE);
}

/* Whether @text parses. If so, it must print as text that parses to the same parts. */
static inline bool spec_round_trips(const char *text)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_spec) spec = probe_spec_parse(text, &error);
	g_assert_true(!spec != !error);
	if (!spec)
		return false;
	g_autofree char *printed = probe_spec_format(spec);
	g_autoptr(probe_spec) again = probe_spec_parse(printed, &error);
	g_autofree char *before = spec_parts(spec);
	g_autofree char *after = again ? spec_parts(again) : g_strdup(error->message);
	if (!g_str_equal(before, after))
		g_error("%s\nprints as %s\nwas %s\nis  %s", text, printed, before, after);
	return true;
}

static inline bool range_round_trips(const char *text)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(line_range) range = line_range_parse(text, &error);
	g_assert_true(!range != !error);
	if (!range)
		return false;
	g_autofree char *printed = line_range_format(range);
	g_autoptr(line_range) again = line_range_parse(printed, &error);
	g_autofree char *before = range_parts(range);
	g_autofree char *after = again ? range_parts(again) : g_strdup(error->message);
	if (!g_str_equal(before, after))
		g_error("range %s\nprints as %s\nwas %s\nis  %s", text, printed, before, after);
	return true;
}

/* Any name, once quoted as -F does, means that function wherever a function may stand. */
static inline void name_round_trips(const char *name)
{
	static const char *const endings[] = { "", " x", "%return", "+4", "@a.c" };
	g_autofree char *typed = function_name_quote(name);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *text = g_strconcat(typed, endings[i], NULL);
		g_autoptr(probe_spec) spec = probe_spec_parse(text, NULL);
		if (!spec || g_strcmp0(spec->point.function, name))
			g_error("the name %s is lost in %s", name, text);
	}
}
