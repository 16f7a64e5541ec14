#include "capture/hidden.h"

void capture_hide_event(const struct capture *capture, struct event *event,
			const struct hit_table *table)
{
	const struct table_events *shown = (const void *)capture->table_events->data;
	while (shown->table != table)
		shown++;
	event->is_hidden = true;
	event->stands_for = shown->event ? shown->event : shown->tail_event;
	g_free(event->name);
	event->name = g_strdup(capture->purpose == CAPTURE_TALLIES ? table->name
								   : event->stands_for->name);
}
