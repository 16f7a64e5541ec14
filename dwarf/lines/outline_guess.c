/*
 * An outline for a function whose source is not at hand. GCC marks the line and column of each
 * statement, and the columns show how they nest:
 *
 *   12:2   a test, as what follows is indented; it may be an `if`, a `switch` or a loop
 *   13:3
 *   14:3   may be a jump, as its block ends
 *   16:3   may follow an `else` or a `case`, as a line is missing before it
 *   18:2
 *
 * All that could be true is allowed. That still tells a path that enters a block by its test from
 * one that the compiler has led into its middle.
 */
#include "dwarf/lines/outline.h"

#include <string.h>

enum {
	MAX_ANCESTORS = 16,
	MAX_STATEMENTS_BACK = 256,
};

struct guesser {
	outline *shape;
	GArray *columns; /* For each statement. */
	guint labels;	 /* A junction that leads to all of them. */
	guint first, end;
};

static unsigned column_of(const struct guesser *guesser, guint number)
{
	return number < guesser->end ? g_array_index(guesser->columns, unsigned, number) : 0;
}

static unsigned line_of(const struct guesser *guesser, guint number)
{
	return spot_line(outline_statement(guesser->shape, number)->start);
}

static bool follows_gap(const struct guesser *guesser, guint number)
{
	return number == guesser->end ||
	       line_of(guesser, number) > line_of(guesser, number - 1) + 1;
}

/* The first statement after @number that is not indented further. */
static guint skip_block(const struct guesser *guesser, guint number)
{
	guint next = number + 1;
	while (column_of(guesser, next) > column_of(guesser, number))
		next++;
	return next;
}

static void link_to(const struct guesser *guesser, guint from, guint to)
{
	outline_link(guesser->shape, from, to < guesser->end ? to : OUTLINE_EXIT);
}

/* To what follows the block of @test, and that of each `else if` after it. */
static void link_past(const struct guesser *guesser, guint from, guint test)
{
	do {
		test = skip_block(guesser, test);
		link_to(guesser, from, test);
	} while (test < guesser->end && outline_statement(guesser->shape, test)->is_first);
}

/* To what may be an `else` or a `case` among the statements from @first to before @end. */
static void link_other_blocks(const struct guesser *guesser, guint test, guint first, guint end)
{
	for (guint i = first; i < end; i = skip_block(guesser, i))
		if (follows_gap(guesser, i) || column_of(guesser, i) != column_of(guesser, i - 1))
			link_to(guesser, test, i);
}

/* As by `break`, `continue`, `return` or `goto`, or by the end of a loop's body. */
static void link_jumps(const struct guesser *guesser, guint from)
{
	link_to(guesser, from, guesser->end);
	outline_link(guesser->shape, from, guesser->labels);
	unsigned column = column_of(guesser, from);
	for (guint outer = from, count = 0; outer-- > guesser->first && count < MAX_ANCESTORS;) {
		if (column_of(guesser, outer) >= column)
			continue;
		column = column_of(guesser, outer);
		count++;
		link_to(guesser, from, outer);
		link_to(guesser, from, outer + 1);
		link_past(guesser, from, outer);
	}
}

static void link_statement(const struct guesser *guesser, guint number)
{
	unsigned column = column_of(guesser, number), next = column_of(guesser, number + 1);
	link_to(guesser, number, number + 1);
	if (next > column) {
		struct statement *test = outline_statement(guesser->shape, number);
		test->kind = STATEMENT_TEST;
		test->loop = number;
		link_to(guesser, number, number);
		link_past(guesser, number, number);
		link_other_blocks(guesser, number, number + 2, skip_block(guesser, number));
	}
	if (next != column || follows_gap(guesser, number + 1))
		link_jumps(guesser, number);
}

/* The column of the `if` that a test at @column would go on with, after `else ` or `} else `; or 0.
 */
static unsigned find_first_if(const struct guesser *guesser, unsigned column)
{
	const unsigned *columns = (const void *)guesser->columns->data;
	guint count = guesser->columns->len;
	for (unsigned least = columns[count - 1], seen = 0;
	     count-- > guesser->first && seen < MAX_STATEMENTS_BACK; seen++) {
		if (columns[count] > least)
			continue;
		least = columns[count];
		if (column > columns[guesser->columns->len - 1] + 1 &&
		    (column == least + strlen("else ") || column == least + strlen("} else ")))
			return least;
	}
	return 0;
}

static void add_statements(struct guesser *guesser, unsigned declared, const GArray *markers)
{
	for (guint i = spots_seek(markers, spot_at(declared + 1, 0)); i < markers->len;) {
		spot at = g_array_index(markers, spot, i);
		guint next = spots_seek(markers, spot_at(spot_line(at) + 1, 0));
		unsigned first_if = find_first_if(guesser, spot_column(at));
		unsigned column = first_if ? first_if : spot_column(at);
		struct statement statement = {
			.kind = STATEMENT_PLAIN,
			.start = spot_at(spot_line(at), 1),
			.end = next < markers->len
				       ? spot_at(spot_line(g_array_index(markers, spot, next)), 0) -
						 1
				       : spot_at(spot_line(at) + 1, 0) - 1,
			.test = NO_STATEMENT,
			.loop = NO_STATEMENT,
			.outer_loop = NO_STATEMENT,
			.text_hash = spot_line(at),
			.is_first = first_if,
			.has_choice = true,
		};
		outline_add(guesser->shape, &statement);
		g_array_append_val(guesser->columns, column);
		i = next;
	}
}

outline *outline_guess(unsigned declared, const GArray *markers, const GArray *label_lines)
{
	g_autoptr(outline) shape = outline_new();
	g_autoptr(GArray) columns = g_array_new(FALSE, TRUE, sizeof(unsigned));
	shape->is_guess = true;
	outline_add(shape, &(struct statement){ STATEMENT_ENTRY, spot_at(declared, 0),
						spot_at(declared + 1, 0) - 1, NO_STATEMENT,
						NO_STATEMENT });
	outline_add(shape, &(struct statement){ STATEMENT_JUNCTION });
	struct guesser guesser = { shape, columns,
				   outline_add(shape, &(struct statement){ STATEMENT_JUNCTION }) };
	guesser.first = shape->statements->len;
	g_array_set_size(columns, guesser.first);
	add_statements(&guesser, declared, markers);
	guesser.end = shape->statements->len;
	if (guesser.end > MAX_STATEMENTS ||
	    (guesser.end > guesser.first && !column_of(&guesser, guesser.first)))
		return NULL;
	link_to(&guesser, OUTLINE_ENTRY, guesser.first);
	for (guint i = guesser.first; i < guesser.end; i++)
		link_statement(&guesser, i);
	for (guint i = 0; i < label_lines->len; i++) {
		guint next = spots_seek(shape->starts,
					spot_at(g_array_index(label_lines, unsigned, i), 0));
		link_to(&guesser, guesser.labels,
			next < shape->starts->len ? g_array_index(shape->numbers, guint, next)
						  : guesser.end);
	}
	return g_steal_pointer(&shape);
}
