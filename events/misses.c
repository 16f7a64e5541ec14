#include "events/misses.h"

#include "base/log.h"
#include "elf/kallsyms.h"
#include "tracefs/events.h"
#include "tracefs/probes.h"

static void subtract_from_totals(const GPtrArray *events)
{
	g_autoptr(GHashTable) totals = NULL;
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		const struct event_tracepoint *point = &event->tracepoint;
		if (event->is_virtual || !event_is_probe(event))
			continue;
		g_autoptr(tracefs) fs = totals ? NULL : tracefs_open(NULL);
		totals = fs ? tracefs_list_misses(fs) : totals;
		g_autofree char *name =
			g_strconcat(point->kernel_group, "/", point->kernel_name, NULL);
		const uint64_t *total = totals ? g_hash_table_lookup(totals, name) : NULL;
		event->missed = total && *total >= event->missed ? *total - event->missed : 0;
	}
}

void misses_start(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++)
		((struct event *)events->pdata[i])->missed = 0;
	subtract_from_totals(events);
}

static bool reads_memory(const probe_def *def)
{
	for (guint i = 0; i < def->arguments->len; i++)
		if (strpbrk(probe_def_argument(def, i)->fetch, "(@"))
			return true;
	return false;
}

/* A return probe's handler runs in the name of another kprobe, which gets its faults. */
static bool handler_may_fault(const struct event *event)
{
	g_autoptr(tracefs) fs = tracefs_open(NULL);
	g_autoptr(GPtrArray) defs = fs ? tracefs_list_probes(fs, NULL) : NULL;
	bool has_stacks =
		event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
	for (guint i = 0; defs && i < defs->len; i++) {
		const probe_def *def = defs->pdata[i];
		if (!g_strcmp0(event->tracepoint.kernel_name, def->event) &&
		    !g_strcmp0(event->tracepoint.kernel_group, def->group) && !def->is_return &&
		    (has_stacks || reads_memory(def)))
			return true;
	}
	return false;
}

/*
 * While kprobes had fault handlers, each page fault in a probe's handler was counted as a miss,
 * although the hit was delivered. Linux 5.14 removed both ("kprobes: Remove kprobe::fault_handler",
 * "kprobes: Do not increment probe miss count in the fault handler").
 */
static bool kernel_counts_faults(void)
{
	uint64_t address;
	return kallsyms_find(KALLSYMS_PATH, "aggr_fault_handler", &address, NULL);
}

void misses_stop(const GPtrArray *events)
{
	subtract_from_totals(events);
	int counts_faults = -1;
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		if (!event->missed || !handler_may_fault(event))
			continue;
		if (counts_faults < 0)
			counts_faults = kernel_counts_faults();
		if (!counts_faults)
			break;
		log_verbose("%s had %" G_GUINT64_FORMAT " page faults or missed hits, which this "
			    "kernel does not tell apart",
			    event->name, event->missed);
		event->missed = 0;
	}
}
