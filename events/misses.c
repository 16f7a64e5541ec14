#include "events/misses.h"

#include "tracefs/events.h"

static void subtract_from_totals(const GPtrArray *events)
{
	g_autoptr(tracefs) fs = NULL;
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		const struct event_tracepoint *point = &event->tracepoint;
		if (!event_is_probe(event))
			continue;
		fs = fs ? fs : tracefs_open(NULL);
		uint64_t total = 0;
		bool known = fs && tracefs_event_misses(fs, point->kernel_group, point->kernel_name,
							&total);
		event->missed = known && total >= event->missed ? total - event->missed : 0;
	}
}

void misses_start(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++)
		((struct event *)events->pdata[i])->missed = 0;
	subtract_from_totals(events);
}

void misses_stop(const GPtrArray *events)
{
	subtract_from_totals(events);
}
