#include "dwarf/lines/outline.h"

outline *outline_new(void)
{
	outline *shape = g_new(outline, 1);
	*shape = (outline){ .statements = g_array_new(FALSE, FALSE, sizeof(struct statement)),
			    .edges = g_array_new(FALSE, FALSE, sizeof(struct outline_edge)),
			    .calls = g_array_new(FALSE, FALSE, sizeof(struct outline_call)),
			    .starts = g_array_new(FALSE, FALSE, sizeof(spot)),
			    .numbers = g_array_new(FALSE, FALSE, sizeof(guint)) };
	return shape;
}

void outline_free(outline *shape)
{
	if (!shape)
		return;
	g_array_unref(shape->statements);
	g_array_unref(shape->edges);
	g_array_unref(shape->calls);
	g_array_unref(shape->starts);
	g_array_unref(shape->numbers);
	g_free(shape);
}

guint outline_add(outline *shape, const struct statement *statement)
{
	guint number = shape->statements->len;
	g_array_append_vals(shape->statements, statement, 1);
	if (statement->kind != STATEMENT_JUNCTION) {
		g_array_append_val(shape->starts, statement->start);
		g_array_append_val(shape->numbers, number);
	}
	return number;
}

void outline_link(outline *shape, guint from, guint to)
{
	if (from != NO_STATEMENT && to != NO_STATEMENT)
		g_array_append_vals(shape->edges, &(struct outline_edge){ from, to }, 1);
}

guint outline_find(const outline *shape, spot at)
{
	guint next = spots_seek(shape->starts, at + 1);
	if (!spot_column(at) && next < shape->starts->len &&
	    spot_line(g_array_index(shape->starts, spot, next)) == spot_line(at))
		return g_array_index(shape->numbers, guint, next);
	guint number = next ? g_array_index(shape->numbers, guint, next - 1) : NO_STATEMENT;
	return next && at <= outline_statement(shape, number)->end ? number : NO_STATEMENT;
}
