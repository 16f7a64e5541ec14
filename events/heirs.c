#include "events/heirs.h"

#include <sched.h>
#include <unistd.h>

#include "events/open.h"
#include "tracefs/probes.h"

struct heirs {
	struct event *pin;
	/* Where that cannot be had: */
	GPtrArray *uprobes;
	struct event *tasks, *processes; /* Each counts the new ones. */
};

static struct event *open_inherited(struct event *event, const GArray *threads)
{
	g_autoptr(owned_event) own = event;
	g_autoptr(GArray) any_cpu = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_append_val(any_cpu, (int){ -1 });
	if (!own)
		return NULL;
	own->attr.inherit = true;
	return event_open(own, any_cpu, threads, NULL, NULL) ? g_steal_pointer(&own) : NULL;
}

/* Samples with counts are per thread, so a task with such an event keeps its own events. */
static struct event *open_pin(const GArray *threads)
{
	struct event *pin = event_new("dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	pin->attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	pin->attr.disabled = pin->attr.exclude_kernel = pin->attr.exclude_hv = true;
	return open_inherited(pin, threads);
}

static struct event *count_new_tasks(const tracefs *fs, unsigned without, const GArray *threads)
{
	struct event *event =
		event_new_tracepoint(fs, "task", "task_newtask", "task", "task_newtask", NULL);
	if (event && without)
		event->filter = g_strdup_printf("!(clone_flags & %u)", without);
	return open_inherited(event, threads);
}

static void list_uprobes(const tracefs *fs, const GPtrArray *events, GPtrArray *uprobes)
{
	g_autoptr(GPtrArray) defs = tracefs_list_probes(fs, NULL);
	for (guint i = 0; defs && i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		for (guint j = 0; def->kind == PROBE_USER && j < events->len; j++) {
			const struct event *event = events->pdata[j];
			if (!g_strcmp0(event->tracepoint.kernel_name, def->event) &&
			    !g_strcmp0(event->tracepoint.kernel_group, def->group))
				g_ptr_array_add(uprobes, events->pdata[j]);
		}
	}
}

heirs *heirs_new(const GPtrArray *events, const GArray *threads)
{
	bool has_probes = false;
	for (guint i = 0; i < events->len; i++)
		has_probes |= event_is_probe(events->pdata[i]);
	if (!has_probes)
		return NULL;

	heirs *watched = g_new0(heirs, 1);
	watched->uprobes = g_ptr_array_new();
	watched->pin = open_pin(threads);
	g_autoptr(tracefs) fs = watched->pin ? NULL : tracefs_open(NULL);
	if (fs)
		list_uprobes(fs, events, watched->uprobes);
	if (watched->uprobes->len) {
		watched->tasks = count_new_tasks(fs, 0, threads);
		watched->processes = count_new_tasks(fs, CLONE_THREAD, threads);
	}
	return watched;
}

static uint64_t total(const struct event *event)
{
	uint64_t sum = 0;
	for (guint i = 0; event && i < event->descriptors->len; i++) {
		uint64_t count;
		if (read(event_descriptor(event, i)->fd, &count, sizeof(count)) == sizeof(count))
			sum += count;
	}
	return sum;
}

/* The target's own events outlast any task, so it takes a child and one more task to lose one. */
void heirs_check(const heirs *watched)
{
	if (!watched || !total(watched->processes) || total(watched->tasks) < 2)
		return;
	for (guint i = 0; i < watched->uprobes->len; i++)
		((struct event *)watched->uprobes->pdata[i])->may_lack_hits = true;
}

void heirs_free(heirs *watched)
{
	if (!watched)
		return;
	g_clear_pointer(&watched->pin, event_free);
	g_clear_pointer(&watched->tasks, event_free);
	g_clear_pointer(&watched->processes, event_free);
	g_ptr_array_unref(watched->uprobes);
	g_free(watched);
}
