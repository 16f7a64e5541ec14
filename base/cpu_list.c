#include "base/cpu_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static bool parse_cpu(char *text, guint64 *cpu)
{
	return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, CPU_LIST_MOST - 1, cpu, NULL);
}

static bool mark_range(char *range, bool *chosen)
{
	guint64 first = 0;
	guint64 last = 0;
	char *dash = strchr(range, '-');
	if (dash)
		*dash = '\0';
	if (!parse_cpu(range, &first) || !parse_cpu(dash ? dash + 1 : range, &last) || last < first)
		return false;
	memset(chosen + first, true, last - first + 1);
	return true;
}

GArray *cpu_list_parse(const char *text, GError **error)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
	g_autofree bool *chosen = g_new0(bool, CPU_LIST_MOST);
	bool valid = ranges[0] != NULL;
	for (char **range = ranges; valid && *range; range++)
		valid = mark_range(*range, chosen);
	if (!valid) {
		error_set(error, ERROR_USAGE, "'%s' is not a list of CPUs", text);
		error_hint(error, "Give numbers and rising ranges below %d, such as 0,2-5.",
			   CPU_LIST_MOST);
		return NULL;
	}

	GArray *cpus = g_array_new(false, false, sizeof(int));
	for (int cpu = 0; cpu < CPU_LIST_MOST; cpu++)
		if (chosen[cpu])
			g_array_append_val(cpus, cpu);
	return cpus;
}

static int compare_cpus(const void *left, const void *right)
{
	int a = *(const int *)left;
	int b = *(const int *)right;
	return (a > b) - (a < b);
}

bool cpu_list_has(const GArray *cpus, int cpu)
{
	return cpus->len && bsearch(&cpu, cpus->data, cpus->len, sizeof(int), compare_cpus);
}

char *cpu_list_format(const GArray *cpus)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < cpus->len; i++) {
		int first = g_array_index(cpus, int, i);
		int last = first;
		while (i + 1 < cpus->len && g_array_index(cpus, int, i + 1) == last + 1)
			last = g_array_index(cpus, int, ++i);
		g_string_append_printf(text, "%s%d", text->len ? "," : "", first);
		if (last != first)
			g_string_append_printf(text, "-%d", last);
	}
	return g_string_free(text, false);
}
