#include "report/table.h"

#include <inttypes.h>

#include "base/append.h"
#include "base/text.h"

enum {
	FLUSH_BYTES = 64 * 1024,
	PERCENT_WIDTH = 8,
	COUNT_WIDTH = 12,
	/* A few very long names would push the next column off the screen for all rows. */
	ALIGNED_WIDTH_MOST = 200,
};

struct table {
	const profile *result;
	const struct event_profile *part;
	const struct table_style *style;
	const struct column *columns[SORT_KEYS_MOST];
	int widths[SORT_KEYS_MOST];
	unsigned count;
	GString *cell, *text;
	bool line_is_empty;
	GString *weights;   /* The first cells of the last row: a long table repeats a few. */
	struct weight self; /* What those were made from. */
	uint64_t total;
};

static int width_of(const GString *cell)
{
	int width = 0;
	for (size_t i = 0; i < cell->len; i++)
		width += (cell->str[i] & 0xc0) != 0x80;
	return width;
}

/* The width of the widest cell of @column, or @width if that is more. */
static int measure_column(struct table *table, const struct column *column, int width)
{
	g_auto(row_cursor) rows = row_cursor_start(table->part, table->style->least_percent);
	for (const struct row *row; (row = row_cursor_next(&rows));) {
		table->cell->len = 0;
		key_print(table->part->layout, column, row_key(row), false, table->cell);
		if (table->cell->len > (size_t)width)
			width = MAX(width, width_of(table->cell));
	}
	return width;
}

static void choose_columns(struct table *table)
{
	const key_layout *layout = table->part->layout;
	for (unsigned i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		if (table->style->hidden >> column->kind & 1)
			continue;
		int width = (int)strlen(column->title);
		if (column->field && !column->field->is_array &&
		    !trace_field_is_text(column->field))
			width = MAX(width, 2 + 2 * (int)column->field->size);
		if (!table->style->separator)
			width = measure_column(table, column, width);
		table->columns[table->count] = column;
		table->widths[table->count++] = MIN(width, ALIGNED_WIDTH_MOST);
	}
}

/* Moves `cell` to the line. A positive @width aligns it on the right. */
static void put_cell(struct table *table, int width)
{
	const char *separator = table->style->separator;
	if (!separator)
		append_text(table->text, "  ");
	else if (!table->line_is_empty)
		append_text(table->text, separator);
	table->line_is_empty = false;
	if (separator) {
		text_append_cell(table->text, table->cell->str, separator, TEXT_CELL_ESCAPED);
	} else {
		int extra = width ? (int)table->cell->len - width_of(table->cell) : 0;
		append_padded(table->text, table->cell->str, table->cell->len,
			      width < 0 ? width - extra : width + extra);
	}
	table->cell->len = 0;
}

static void put_key_cell(struct table *table, unsigned index)
{
	int left = index + 1 < table->count ? -table->widths[index] : 0;
	put_cell(table, table->columns[index]->field ? table->widths[index] : left);
}

static void put_title(struct table *table, const char *title, int width, bool is_rule)
{
	if (is_rule)
		append_repeated(table->cell, '.', width);
	else
		append_text(table->cell,
			    title + (table->style->separator ? strspn(title, " ") : 0));
}

static void print_titles(struct table *table, bool is_rule)
{
	bool children = table->result->options->children;
	const char *const titles[] = { children ? "Children" : NULL, children ? "Self" : "Overhead",
				       table->style->samples ? "Samples" : NULL,
				       table->style->period ? "Period" : NULL };
	size_t start = table->text->len;
	table->line_is_empty = true;
	append_text(table->text, table->style->separator ? "  " : "");
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
		int width = i < 2 ? PERCENT_WIDTH : COUNT_WIDTH;
		if (!titles[i])
			continue;
		put_title(table, titles[i], width, is_rule);
		put_cell(table, width);
	}
	for (unsigned i = 0; i < table->count; i++) {
		put_title(table, table->columns[i]->title, table->widths[i], is_rule);
		put_key_cell(table, i);
	}
	table->text->str[start] = '#';
	append_text(table->text, "\n");
}

static void print_heading(struct table *table)
{
	const struct event_profile *part = table->part;
	uint64_t count = part->all.samples;
	const char *unit = " KMG";
	for (; count > 1000 && unit[1]; unit++)
		count /= 1000;
	g_string_append_printf(table->text,
			       "# Samples: %" PRIu64 "%c of event '%s'\n"
			       "# Event count (approx.): %" PRIu64 "\n#\n",
			       count, *unit, part->event->name, part->all.period);
	print_titles(table, false);
	if (table->style->separator)
		return;
	print_titles(table, true);
	append_text(table->text, "#\n");
}

static void put_percent(struct table *table, uint64_t period)
{
	double percent = percent_of(period, table->part->all.period);
	bool colored = table->style->color && percent >= 0.5;
	if (colored)
		append_text(table->text, percent >= 5 ? "\033[31m" : "\033[32m");
	char digits[32];
	g_snprintf(digits, sizeof(digits), "%.2f%%", percent);
	append_text(table->cell, digits);
	put_cell(table, PERCENT_WIDTH);
	if (colored)
		append_text(table->text, "\033[m");
}

static void put_count(struct table *table, uint64_t count)
{
	append_unsigned(table->cell, count, 0);
	put_cell(table, COUNT_WIDTH);
}

static void put_weights(struct table *table, const struct row *row)
{
	GString *text = table->text;
	if (table->weights->len && row->total == table->total &&
	    row->self.period == table->self.period && row->self.samples == table->self.samples) {
		append_bytes(text, table->weights->str, table->weights->len);
		return;
	}
	size_t start = text->len;
	table->line_is_empty = true;
	if (table->result->options->children)
		put_percent(table, row->total);
	put_percent(table, row->self.period);
	if (table->style->samples)
		put_count(table, row->self.samples);
	if (table->style->period)
		put_count(table, row->self.period);
	g_string_assign(table->weights, text->str + start);
	table->self = row->self;
	table->total = row->total;
}

static void print_row(struct table *table, const struct row *row)
{
	const struct table_style *style = table->style;
	const key_layout *layout = table->part->layout;
	put_weights(table, row);
	for (unsigned i = 0; i < table->count; i++) {
		const struct column *column = table->columns[i];
		key_print(layout, column, row_key(row), style->separator, table->cell);
		put_key_cell(table, i);
	}
	append_text(table->text, "\n");
	/* No branch of a row is heavier than the row. */
	if (!row->shares || style->graph.shape == GRAPH_NONE ||
	    (style->graph.shape != GRAPH_FRACTAL &&
	     percent_of(row->total, table->part->all.period) < style->graph.least_percent))
		return;
	g_autoptr(call_tree) graph = profile_call_graph(table->result, row);
	bool leads = layout->count && layout->columns[0].kind == SORT_SYMBOL;
	call_graph_print(graph, &style->graph, table->part->all.period,
			 leads ? key_function(layout->columns, row_key(row)) : NULL, table->text);
}

void table_print(const profile *result, const struct event_profile *part,
		 const struct table_style *style, FILE *out)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) weights = g_string_new(NULL);
	struct table table = {
		result, part, style, .cell = cell, .text = text, .weights = weights
	};
	choose_columns(&table);
	cell->len = 0;
	if (style->comments)
		print_heading(&table);
	g_auto(row_cursor) rows = row_cursor_start(part, style->least_percent);
	for (const struct row *row; (row = row_cursor_next(&rows));) {
		print_row(&table, row);
		if (text->len < FLUSH_BYTES)
			continue;
		if (!fwrite(text->str, text->len, 1, out))
			return;
		text->len = 0;
	}
	append_text(text, style->comments || !style->separator ? "\n\n" : "");
	fwrite(text->str, 1, text->len, out);
}
