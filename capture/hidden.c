#include "capture/hidden.h"

#include "perfdata/encode.h"
#include "perfdata/format.h"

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

bool capture_add_enablers(struct capture *capture, const GPtrArray *requests, GError **error)
{
	GPtrArray *events = capture->events;
	for (guint i = 0; i < requests->len; i++) {
		const probe_plan *plan = ((const struct capture_request *)requests->pdata[i])->plan;
		if (!plan || !plan->enabler)
			continue;
		g_autoptr(GPtrArray) defs = probe_def_array_new();
		g_ptr_array_add(defs, probe_def_copy(plan->enabler));
		if (!temporary_probes_add(capture->probes, defs, events, error))
			return false;
		struct event *added = events->pdata[events->len - 1];
		added->is_hidden = added->is_helper = true;
		added->stands_for = events->pdata[0];
		filter_narrow(&added->filter, "common_pid < 0");
	}
	return true;
}

/* A loss is reported under whichever event writes next, and readers know no hidden one. */
void capture_pass_on(const struct event *event, const struct perf_event_header *record,
		     GByteArray *out)
{
	guint start = out->len;
	encode_bytes(out, record, record->size);
	if (!event->is_hidden)
		return;
	uint64_t id = event->stands_for->virtual_id;
	memcpy(out->data + out->len - sizeof(id), &id, sizeof(id));
	if (record->type == PERF_RECORD_LOST)
		memcpy(out->data + start + sizeof(*record), &id, sizeof(id));
}
