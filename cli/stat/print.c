#include "cli/stat/print.h"

#include <errno.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define DIGITS "0123456789"

enum {
	GROUP_DIGITS = 3,
	NAME_WIDTH = 32,
	NAME_WIDTH_BESIDE_CGROUP = 25,
	METRIC_WIDTH = 23,
};

/* What all rows of one table share. */
struct table {
	const struct stat_printer *printer;
	const struct summary *summary;
	char *time; /* The end of the interval, or NULL. */
	bool has_cgroups;
	bool has_runs;
	int name_width, cgroup_width, unit_width;
};

static const struct summary_row *row_at(const struct summary *summary, guint index)
{
	return &g_array_index(summary->rows, struct summary_row, index);
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static char *format_count(const struct summary_row *row, int decimals)
{
	if (row->state != ROW_COUNTED)
		return g_strdup(row->state == ROW_NOT_COUNTED ? "<not counted>"
							      : "<not supported>");
	return g_strdup_printf("%.*f", decimals, row->count.value * row->event->scale);
}

static int count_decimals(const struct summary_row *row)
{
	return floor(row->event->scale) == row->event->scale ? 0 : 2;
}

static double running_percent(const struct summary_row *row)
{
	return row->running.value < row->enabled.value
		       ? 100 * row->running.value / row->enabled.value
		       : 100;
}

static char *group_digits(const char *number, enum digit_grouping grouping)
{
	locale_t locale = newlocale(LC_NUMERIC_MASK, "", NULL);
	const char *mark = locale ? nl_langinfo_l(THOUSEP, locale) : "";
	const char *point = *mark ? nl_langinfo_l(RADIXCHAR, locale) : ".";
	if (!*mark && grouping == GROUPING_ALWAYS)
		mark = ",";

	size_t whole = strspn(number, DIGITS);
	GString *text = g_string_new(number);
	if (grouping != GROUPING_NEVER) {
		g_string_replace(text, ".", point, 1);
		for (; whole > GROUP_DIGITS; whole -= GROUP_DIGITS)
			g_string_insert(text, (gssize)(whole - GROUP_DIGITS), mark);
	}
	if (locale)
		freelocale(locale);
	return g_string_free(text, FALSE);
}

static void print_text_row(const struct table *table, const struct summary_row *row)
{
	g_autoptr(GString) line = g_string_new(NULL);
	if (table->time)
		g_string_append_printf(line, "%16s ", table->time);
	if (table->summary->per_cpu)
		g_string_append_printf(line, "CPU%-7d ", row->cpu);

	g_autofree char *plain = format_count(row, count_decimals(row));
	g_autofree char *count = group_digits(plain, table->printer->style->grouping);
	g_string_append_printf(line, "%18s %-*s %-*s ", count, table->unit_width,
			       or_empty(row->event->unit), table->name_width, row->event->name);
	if (table->has_cgroups)
		g_string_append_printf(line, "%-*s ", table->cgroup_width,
				       or_empty(row->event->cgroup));

	if (row->metric_unit && row->metric_unit[0] == '%')
		g_string_append_printf(line, "# %7.2f%-*s", row->metric, METRIC_WIDTH + 2,
				       row->metric_unit);
	else if (row->metric_unit)
		g_string_append_printf(line, "# %8.3f %-*s", row->metric, METRIC_WIDTH,
				       row->metric_unit);
	else
		g_string_append_printf(line, "%*s", METRIC_WIDTH + (int)strlen("#    0.000 "), "");
	if (table->has_runs && mean_error_percent(&row->count) > 0)
		g_string_append_printf(line, "  ( +-%6.2f%% )", mean_error_percent(&row->count));
	if (running_percent(row) < 100)
		g_string_append_printf(line, "  (%.2f%%)", running_percent(row));

	g_autofree char *printable = text_printable(g_strchomp(line->str));
	fprintf(table->printer->out, "%s\n", printable);
}

char *stat_quote_cell(const char *text, const char *separator)
{
	g_autofree char *printable = text_printable(or_empty(text));
	GString *cell = g_string_new(NULL);
	text_append_cell(cell, printable, separator, TEXT_CELL_QUOTED);
	return g_string_free(cell, FALSE);
}

static void print_separated_row(const struct table *table, const struct summary_row *row)
{
	const char *separator = table->printer->style->separator;
	g_autoptr(GPtrArray) cells = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	if (table->time)
		g_ptr_array_add(cells, g_strdup_printf("%16s", table->time));
	if (table->summary->per_cpu)
		g_ptr_array_add(cells, g_strdup_printf("CPU%d", row->cpu));
	g_ptr_array_add(cells, format_count(row, count_decimals(row)));
	g_ptr_array_add(cells, stat_quote_cell(row->event->unit, separator));
	g_ptr_array_add(cells, stat_quote_cell(row->event->name, separator));
	if (table->has_cgroups)
		g_ptr_array_add(cells, stat_quote_cell(row->event->cgroup, separator));
	if (table->has_runs)
		g_ptr_array_add(cells, g_strdup_printf("%.2f%%", mean_error_percent(&row->count)));
	g_ptr_array_add(cells, g_strdup_printf("%.0f", row->running.value));
	g_ptr_array_add(cells, g_strdup_printf("%.2f", running_percent(row)));
	g_ptr_array_add(cells,
			row->metric_unit ? g_strdup_printf("%.3f", row->metric) : g_strdup(""));
	g_ptr_array_add(cells, g_strdup(or_empty(row->metric_unit)));

	g_autofree char *line = g_strjoinv(separator, (char **)cells->pdata);
	fprintf(table->printer->out, "%s\n", line);
}

static void set_decimal(json_object *object, const char *key, double value, int decimals)
{
	g_autofree char *text = g_strdup_printf("%.*f", decimals, value);
	json_object_object_add(object, key,
			       isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

/* The keys and their types are perf's, so the count and the CPU are strings. */
static void print_json_row(const struct table *table, const struct summary_row *row)
{
	g_autoptr(json_object) object = json_object_new_object();
	g_autofree char *cpu = g_strdup_printf("%d", row->cpu);
	g_autofree char *count = format_count(row, 6);
	if (table->time)
		set_decimal(object, "interval", g_ascii_strtod(table->time, NULL), 9);
	if (table->summary->per_cpu)
		json_set_text(object, "cpu", cpu);
	json_set_text(object, "counter-value", count);
	json_set_text(object, "unit", or_empty(row->event->unit));
	json_set_text(object, "event", row->event->name);
	if (table->has_cgroups)
		json_set_text(object, "cgroup", or_empty(row->event->cgroup));
	if (table->has_runs)
		set_decimal(object, "variance", mean_error_percent(&row->count), 2);
	set_decimal(object, "event-runtime", row->running.value, 0);
	set_decimal(object, "pcnt-running", running_percent(row), 2);
	set_decimal(object, "metric-value", row->metric, 6);
	json_set_text(object, "metric-unit", or_empty(row->metric_unit));
	fprintf(table->printer->out, "%s\n",
		json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

static bool is_text(const struct stat_printer *printer)
{
	return !printer->style->json && !printer->style->separator;
}

static void print_rows(const struct stat_printer *printer, const struct summary *summary,
		       char *time)
{
	struct table table = { printer, summary, time, .has_runs = summary->elapsed.count > 1,
			       .unit_width = (int)strlen("msec") };
	for (guint i = 0; i < summary->rows->len; i++) {
		const struct event *event = row_at(summary, i)->event;
		table.has_cgroups |= event->cgroup != NULL;
		table.name_width = MAX(table.name_width, (int)strlen(event->name));
		table.cgroup_width = MAX(table.cgroup_width, (int)strlen(or_empty(event->cgroup)));
	}
	table.name_width =
		MAX(table.name_width, table.has_cgroups ? NAME_WIDTH_BESIDE_CGROUP : NAME_WIDTH);
	for (guint i = 0; i < summary->rows->len; i++) {
		const struct summary_row *row = row_at(summary, i);
		if (row->state != ROW_COUNTED && cpu_list_has(row->event->offline_cpus, row->cpu))
			continue;
		if (printer->style->json)
			print_json_row(&table, row);
		else if (printer->style->separator)
			print_separated_row(&table, row);
		else
			print_text_row(&table, row);
	}
}

bool stat_flush(FILE *out, GError **error)
{
	if (!fflush(out) && !ferror(out))
		return true;
	int number = errno;
	clearerr(out);
	if (number == EPIPE)
		return error_set(error, ERROR_INTERRUPTED, "nothing reads the counts any more");
	return error_set_errno(error, number, "cannot write the counts");
}

static bool print_interval(struct stat_printer *printer, const struct counts *counts,
			   GError **error)
{
	if (is_text(printer) && !printer->has_heading)
		fprintf(printer->out, "#           time %s counts unit events\n",
			printer->config->per_cpu ? "CPU                   " : "           ");
	printer->has_heading = true;

	g_autoptr(owned_summary) summary =
		summary_new(printer->config->per_cpu, printer->config->scale);
	summary_add(summary, counts, printer->last);
	g_autofree char *time =
		g_strdup_printf("%" PRIu64 ".%09" PRIu64, counts->time / NS_PER_SECOND,
				counts->time % NS_PER_SECOND);
	print_rows(printer, summary, time);
	return stat_flush(printer->out, error);
}

bool stat_printer_add(struct stat_printer *printer, const struct counts *counts, GError **error)
{
	if (printer->config->interval_ms) {
		if (!print_interval(printer, counts, error))
			return false;
	} else {
		if (!printer->total)
			printer->total =
				summary_new(printer->config->per_cpu, printer->config->scale);
		summary_add(printer->total, counts, NULL);
	}
	/* It also keeps the events of the total's rows alive. */
	counts_free(printer->last);
	printer->last = counts_copy(counts);
	return true;
}

static void print_times(const struct summary *total, FILE *out)
{
	double elapsed = total->elapsed.value / NS_PER_SECOND;
	if (total->elapsed.count > 1) {
		double error = mean_error(&total->elapsed) / NS_PER_SECOND;
		int decimals = error > 0 ? CLAMP((int)ceil(-log10(error)) + 2, 0, 9) : 9;
		fprintf(out, "\n%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
			elapsed, decimals, error, mean_error_percent(&total->elapsed));
		return;
	}
	fprintf(out, "\n%18.9f seconds time elapsed\n\n", elapsed);
	if (total->has_usage)
		fprintf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			(double)total->user_time / NS_PER_SECOND,
			(double)total->system_time / NS_PER_SECOND);
}

bool stat_printer_finish(struct stat_printer *printer, GError **error)
{
	const struct summary *total = printer->total;
	if (!total)
		return true;
	if (is_text(printer)) {
		g_autofree char *title = text_printable(printer->title);
		fprintf(printer->out, "\n Performance counter stats for %s", title);
		if (total->elapsed.count > 1)
			fprintf(printer->out, " (%u runs)", total->elapsed.count);
		fputs(":\n\n", printer->out);
	}
	print_rows(printer, total, NULL);
	if (is_text(printer))
		print_times(total, printer->out);
	return stat_flush(printer->out, error);
}

void stat_printer_clear(struct stat_printer *printer)
{
	g_clear_pointer(&printer->total, summary_free);
	g_clear_pointer(&printer->last, counts_free);
}
