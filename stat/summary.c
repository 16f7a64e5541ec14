#include "stat/summary.h"

#include <math.h>

#define NS_PER_SECOND 1e9

/* Hardware events that are shown relative to another. */
static const struct ratio {
	uint64_t event, base;
	double factor;
	const char *unit;
} ratios[] = {
	{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle" },
	{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
	  "% of all branches" },
	{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs" },
};

static void mean_add(struct mean *mean, double value)
{
	double distance = value - mean->value;
	mean->value += distance / ++mean->count;
	mean->squares += distance * (value - mean->value);
}

double mean_error(const struct mean *mean)
{
	return mean->count > 1 ? sqrt(mean->squares / (mean->count - 1) / mean->count) : 0;
}

double mean_error_percent(const struct mean *mean)
{
	return mean->value > 0 ? 100 * mean_error(mean) / mean->value : 0;
}

struct summary *summary_new(bool per_cpu, bool scale)
{
	struct summary *made = g_new(struct summary, 1);
	*made = (struct summary){ per_cpu, scale,
				  g_array_new(FALSE, TRUE, sizeof(struct summary_row)) };
	return made;
}

void summary_free(struct summary *summary)
{
	if (summary)
		g_array_unref(summary->rows);
	g_free(summary);
}

static struct count sum_cpus(const struct counts *counts, guint event, guint first, guint end)
{
	struct count sum = { 0 };
	for (guint cpu = first; counts && cpu < end; cpu++) {
		for (guint thread = 0; thread < counts->threads; thread++) {
			const struct count *one = counts_at(counts, event, cpu, thread);
			sum.value += one->value;
			sum.enabled += one->enabled;
			sum.running += one->running;
		}
	}
	return sum;
}

static void add_to_row(struct summary_row *row, struct count now, struct count before, bool scale)
{
	double value = (double)(now.value - before.value);
	double enabled = (double)(now.enabled - before.enabled);
	double running = (double)(now.running - before.running);
	if (scale && running > 0 && running < enabled)
		value *= enabled / running;
	mean_add(&row->count, value);
	mean_add(&row->enabled, enabled);
	mean_add(&row->running, running);
	if (row->event->unsupported)
		row->state = ROW_NOT_SUPPORTED;
	else
		row->state = row->running.value > 0 ? ROW_COUNTED : ROW_NOT_COUNTED;
}

/* The count, for the same CPU and cgroup as @row, of a clock or else of the event @base. */
static double find_base(const struct summary *summary, const struct summary_row *row, bool clock,
			uint64_t base)
{
	const struct perf_event_attr *own = &row->event->attr;
	for (guint i = 0; i < summary->rows->len; i++) {
		const struct summary_row *other =
			&g_array_index(summary->rows, struct summary_row, i);
		const struct perf_event_attr *attr = &other->event->attr;
		bool matches = clock ? event_is_clock(other->event)
				     : attr->type == PERF_TYPE_HARDWARE && attr->config == base &&
					       attr->exclude_user == own->exclude_user &&
					       attr->exclude_kernel == own->exclude_kernel;
		if (matches && other->cpu == row->cpu &&
		    !g_strcmp0(other->event->cgroup, row->event->cgroup))
			return other->count.value;
	}
	return 0;
}

static void set_ratio(struct summary_row *row, double base, double factor, const char *unit)
{
	row->metric = base > 0 ? factor * row->count.value / base : 0;
	row->metric_unit = base > 0 ? unit : NULL;
}

static void set_rate(struct summary_row *row, double nanoseconds)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	set_ratio(row, nanoseconds, NS_PER_SECOND, units[0]);
	for (size_t i = 1; i < G_N_ELEMENTS(units) && row->metric > 1000; i++) {
		row->metric /= 1000;
		row->metric_unit = units[i];
	}
}

static void set_metric(const struct summary *summary, struct summary_row *row)
{
	const struct perf_event_attr *attr = &row->event->attr;
	bool is_hardware = attr->type == PERF_TYPE_HARDWARE;
	for (size_t i = 0; is_hardware && i < G_N_ELEMENTS(ratios); i++) {
		if (attr->config == ratios[i].event) {
			set_ratio(row, find_base(summary, row, false, ratios[i].base),
				  ratios[i].factor, ratios[i].unit);
			return;
		}
	}
	if (event_is_clock(row->event))
		set_ratio(row, summary->elapsed.value, 1, "CPUs utilized");
	else if (is_hardware && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		set_ratio(row, find_base(summary, row, true, 0), 1, "GHz");
	else
		set_rate(row, find_base(summary, row, true, 0));
}

void summary_add(struct summary *summary, const struct counts *now, const struct counts *before)
{
	guint per_event = summary->per_cpu ? now->cpus->len : 1;
	g_array_set_size(summary->rows, now->events->len * per_event);
	for (guint i = 0; i < summary->rows->len; i++) {
		struct summary_row *row = &g_array_index(summary->rows, struct summary_row, i);
		guint index = i / per_event, first = i % per_event;
		guint end = summary->per_cpu ? first + 1 : now->cpus->len;
		row->event = now->events->pdata[index];
		row->cpu = summary->per_cpu ? g_array_index(now->cpus, int, first) : -1;
		add_to_row(row, sum_cpus(now, index, first, end),
			   sum_cpus(before, index, first, end), summary->scale);
	}
	mean_add(&summary->elapsed, (double)(now->time - (before ? before->time : 0)));
	summary->has_usage = now->has_usage;
	summary->user_time = now->user_time;
	summary->system_time = now->system_time;

	for (guint i = 0; i < summary->rows->len; i++) {
		struct summary_row *row = &g_array_index(summary->rows, struct summary_row, i);
		if (row->state == ROW_COUNTED)
			set_metric(summary, row);
	}
}
