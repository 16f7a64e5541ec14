/* An answer for people. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/stat/answer.h"

enum {
	SCREEN_FRAMES = 4,     /* The innermost, in a table's cell. */
	PADDED_MOST = 40,      /* A longer key pushes its own line only. */
	EMPTY_TABLES_MOST = 4, /* Past that they are only counted. */
};

/* The groups of one table. */
struct section {
	const struct answer *answer;
	const struct aggregation *wanted;
	const struct hit_table *table;
	const struct group *const *groups;
	guint count;
};

static const char *field_name(const struct section *section, guint index)
{
	return answer_field_name(section->answer, index);
}

static void append_safely(GString *out, const char *before, const char *text)
{
	g_string_append(out, before);
	text_append_printable(out, text, strlen(text));
}

static void print_title(const struct section *section, GString *out)
{
	const struct aggregation *wanted = section->wanted;
	if (wanted->measure == MEASURE_VALUE)
		append_safely(out, "", field_name(section, wanted->key_count));
	append_safely(out,
		      wanted->measure == MEASURE_VALUE	    ? " at "
		      : wanted->measure == MEASURE_DURATION ? "Latency of "
							    : "Hits of ",
		      section->table->name);
	for (guint i = 0; i < answer_key_count(section->answer); i++)
		append_safely(out, i ? ", " : " by ", answer_key(section->answer, i)->name);
	if (section->table->cgroup)
		append_safely(out, " in the cgroup ", section->table->cgroup);
	g_string_append(out, section->count ? ":\n" : ": none\n");
}

static void print_frames(const GArray *frames, GString *out)
{
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);
		const char *line = frame_line(frame);
		g_string_append_printf(out, "      %s", frame_function(frame)->name);
		if (frame_is_inlined(frame))
			g_string_append(out, INLINED_MARK);
		else if (frame->function)
			g_string_append_printf(out, "+0x%" PRIx64, frame->distance);
		g_string_append_printf(out, " (%s)\n", line ? line : frame->binary->short_name);
	}
}

/* A few lines for a group that has bars or a stack. */
static void print_block(const struct section *section, const struct group *group, GString *out)
{
	const struct answer *answer = section->answer;
	g_autoptr(GString) line = g_string_new(NULL);
	if (!group->values)
		g_string_append_printf(line, "  count %" PRIu64, group->count);
	for (guint i = 0; i < answer_key_count(answer); i++) {
		if (answer_key_frames(answer, group, i))
			continue;
		g_autofree char *key = answer_format_key(answer, group, i, 0);
		append_safely(line, "  ", answer_key(answer, i)->name);
		g_string_append_printf(line, "=%s", key);
	}
	if (section->wanted->measure == MEASURE_DURATION) {
		g_autofree char *total =
			histogram_format_value(HISTOGRAM_NANOSECONDS, group->total_time);
		g_string_append_printf(line, "  total %s", total);
	}
	if (section->wanted->sums) {
		g_autofree char *sum = answer_format_sum(answer, group);
		append_safely(line, "  sum of ",
			      field_name(section, section->wanted->field_count - 1));
		g_string_append_printf(line, " %s", sum);
	}
	g_string_append_printf(out, "\n%s%s", line->str, line->len ? "\n" : "");
	for (guint i = 0; i < answer_key_count(answer); i++)
		if (answer_key_frames(answer, group, i))
			print_frames(answer_key_frames(answer, group, i), out);
	if (group->values)
		histogram_print(group->values, out);
}

static char *short_stack(const GArray *frames)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < MIN(frames->len, SCREEN_FRAMES); i++)
		g_string_append_printf(
			text, "%s%s", i ? " < " : "",
			frame_function(&g_array_index(frames, struct frame, i))->name);
	return g_string_free(text, FALSE);
}

static GPtrArray *heading_cells(const struct section *section)
{
	const struct aggregation *wanted = section->wanted;
	GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(cells, g_strdup("count"));
	if (wanted->measure == MEASURE_DURATION)
		g_ptr_array_add(cells, g_strdup("total"));
	for (unsigned i = 0; wanted->measure && i < ANSWER_FIGURES; i++)
		g_ptr_array_add(cells, g_strdup(answer_figure_names[i]));
	if (wanted->sums) {
		g_autofree char *name =
			text_printable(field_name(section, wanted->field_count - 1));
		g_ptr_array_add(cells, g_strconcat("sum of ", name, NULL));
	}
	for (guint i = 0; i < answer_key_count(section->answer); i++)
		g_ptr_array_add(cells, text_printable(answer_key(section->answer, i)->name));
	return cells;
}

static GPtrArray *group_cells(const struct section *section, const struct group *group,
			      double *error)
{
	const struct answer *answer = section->answer;
	GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(cells, g_strdup_printf("%" PRIu64, group->count));
	if (section->wanted->measure == MEASURE_DURATION)
		g_ptr_array_add(cells,
				histogram_format_value(HISTOGRAM_NANOSECONDS, group->total_time));
	if (group->values) {
		struct histogram_summary all = histogram_summarize(group->values);
		for (unsigned i = 0; i < ANSWER_FIGURES; i++)
			g_ptr_array_add(cells, all.count ? histogram_format_value(
								   all.kind, answer_figure(&all, i))
							 : g_strdup("-"));
		*error = MAX(*error, all.error);
	}
	if (section->wanted->sums)
		g_ptr_array_add(cells, answer_format_sum(answer, group));
	for (guint i = 0; i < answer_key_count(answer); i++) {
		const GArray *frames = answer_key_frames(answer, group, i);
		g_ptr_array_add(cells, frames ? short_stack(frames)
					      : answer_format_key(answer, group, i, 0));
	}
	return cells;
}

/* Figures are set to the right, and the keys after them to the left. */
static void print_rows(const GPtrArray *rows, guint key_count, GString *out)
{
	guint columns = ((const GPtrArray *)rows->pdata[0])->len;
	g_autofree int *widths = g_new0(int, columns);
	for (guint i = 0; i < rows->len; i++) {
		char *const *cells = (char **)((const GPtrArray *)rows->pdata[i])->pdata;
		for (guint j = 0; j < columns; j++)
			widths[j] =
				MAX(widths[j], MIN((int)g_utf8_strlen(cells[j], -1), PADDED_MOST));
	}
	for (guint i = 0; i < rows->len; i++) {
		char *const *cells = (char **)((const GPtrArray *)rows->pdata[i])->pdata;
		for (guint j = 0; j < columns; j++) {
			int padding = MAX(widths[j] - (int)g_utf8_strlen(cells[j], -1), 0);
			bool is_key = j >= columns - key_count;
			g_string_append_printf(out, "  %*s%s%*s", is_key ? 0 : padding, "",
					       cells[j], is_key && j + 1 < columns ? padding : 0,
					       "");
		}
		g_string_append_c(out, '\n');
	}
}

static void print_more(const struct section *section, guint shown, GString *out)
{
	if (shown < section->count)
		g_string_append_printf(out, "  and %u more\n", section->count - shown);
}

static void print_table(const struct section *section, guint shown, GString *out)
{
	g_autoptr(GPtrArray) rows =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	double error = 0;
	g_ptr_array_add(rows, heading_cells(section));
	for (guint i = 0; i < shown; i++)
		g_ptr_array_add(rows, group_cells(section, section->groups[i], &error));
	print_rows(rows, answer_key_count(section->answer), out);
	print_more(section, shown, out);
	if (error > 0)
		g_string_append_printf(out, "  (percentiles within %.2g%%)\n", error * 100);
}

/* With @most_rows, for a screen. */
static void print_section(const struct section *section, guint most_rows, GString *out)
{
	const struct aggregation *wanted = section->wanted;
	bool has_blocks = wanted->measure != MEASURE_NOTHING;
	for (guint i = 0; i < wanted->key_count; i++)
		has_blocks |= hit_table_field(section->table, i)->type.kind == VALUE_STACK;
	if (most_rows && (wanted->key_count || section->answer->groups->len > 1))
		has_blocks = false;

	print_title(section, out);
	guint shown = MIN(section->count, section->answer->top);
	for (guint i = 0; has_blocks && i < shown; i++)
		print_block(section, section->groups[i], out);
	if (has_blocks)
		print_more(section, shown, out);
	else if (shown)
		print_table(section, most_rows ? MIN(most_rows, shown) : shown, out);
	g_string_append_c(out, '\n');
}

/* Those of a pattern's functions, if they are many. */
static guint count_hidden_tables(const struct answer *answer)
{
	const struct group *const *groups = (const struct group *const *)answer->groups->pdata;
	guint empty = answer_tables(answer)->len;
	for (guint i = 0; i < answer->groups->len; i++)
		empty -= !i || groups[i]->table != groups[i - 1]->table;
	return empty > EMPTY_TABLES_MOST ? empty : 0;
}

static void print_sections(const struct answer *answer, guint most_rows, GString *out)
{
	guint hidden = count_hidden_tables(answer);
	const struct group *const *groups = (const struct group *const *)answer->groups->pdata;
	for (guint table = 0, first = 0; table < answer_tables(answer)->len; table++) {
		guint count = 0;
		while (first + count < answer->groups->len &&
		       groups[first + count]->table->index == table)
			count++;
		struct section section = { answer, &answer->capture->aggregation,
					   answer_tables(answer)->pdata[table],
					   count ? groups + first : NULL, count };
		if (count || !hidden)
			print_section(&section, most_rows, out);
		first += count;
	}
	if (hidden)
		g_string_append_printf(out, "%u of the %u probes had no hits.\n\n", hidden,
				       answer_tables(answer)->len);
}

static void print_heading(const struct answer *answer, GString *out)
{
	append_safely(out, "For ", answer->target);
	g_string_append_printf(out, answer->is_interval ? ", up to %.3f s\n" : ", in %.3f s\n",
			       answer_seconds(answer));
	g_autoptr(GPtrArray) losses = answer_list_losses(answer);
	for (guint i = 0; i < losses->len; i++)
		g_string_append_printf(out, "  %s\n", (const char *)losses->pdata[i]);
	g_string_append_c(out, '\n');
}

void answer_print_text(const struct answer *answer, GString *out)
{
	print_heading(answer, out);
	print_sections(answer, 0, out);
}

void answer_print_screen(const struct answer *answer, unsigned lines, unsigned columns,
			 GString *out)
{
	/* A section has a title, a heading, up to two notes and a blank line. */
	enum {
		HEADING_LINES = 4,
		SECTION_LINES = 5
	};
	int tables = (int)MAX(answer_tables(answer)->len - count_hidden_tables(answer), 1);
	int rows = ((int)lines - HEADING_LINES) / tables - SECTION_LINES;
	g_autoptr(GString) whole = g_string_new(NULL);
	print_heading(answer, whole);
	print_sections(answer, (guint)MAX(rows, 1), whole);

	g_auto(GStrv) each = g_strsplit(whole->str, "\n", -1);
	for (guint i = 0; each[i] && each[i + 1] && i + 1 < lines; i++) {
		g_autofree char *cut = g_utf8_substring(
			each[i], 0, MIN(g_utf8_strlen(each[i], -1), (glong)columns));
		g_string_append_printf(out, "%s\n", cut);
	}
}
