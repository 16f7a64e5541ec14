#include "perfdata/recorded_events.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/record_layout.h"

static void free_event(void *data)
{
	struct recorded_event *event = data;
	g_free(event->name);
	g_free(event->unit);
	g_array_unref(event->ids);
	g_free(event);
}

void recorded_events_init(struct recorded_events *events)
{
	events->list = g_ptr_array_new_with_free_func(free_event);
	events->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	memset(events->recent, 0, sizeof(events->recent));
	events->tracepoints = tracepoint_set_new();
}

void recorded_events_clear(struct recorded_events *events)
{
	g_hash_table_unref(events->by_id);
	g_ptr_array_unref(events->list);
	tracepoint_set_free(events->tracepoints);
}

static char *make_up_name(const struct recorded_event *event)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	uint64_t config = event->attr.config;
	if (event->tracepoint)
		return g_strjoin(":", event->tracepoint->group, event->tracepoint->name, NULL);
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		return g_strdup_printf("tracepoint:%" PRIu64, config);
	if (event->attr.type == PERF_TYPE_HARDWARE && config < G_N_ELEMENTS(hardware))
		return g_strdup(hardware[config]);
	if (event->attr.type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(software))
		return g_strdup(software[config]);
	return g_strdup_printf("%u/config=0x%" PRIx64 "/", event->attr.type, config);
}

static void set_text(char **slot, const char *text)
{
	g_free(*slot);
	*slot = text_printable(text);
}

static void bind_format(const struct recorded_events *events, struct recorded_event *event)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->tracepoint)
		event->tracepoint = tracepoint_set_find(events->tracepoints, event->attr.config);
	if (!event->is_named) {
		g_autofree char *name = make_up_name(event);
		set_text(&event->name, name);
	}
}

bool recorded_events_add(struct recorded_events *events, struct bytes attr, struct cursor ids)
{
	if (events->list->len == RECORDED_EVENTS_MOST || attr.size < PERF_ATTR_SIZE_VER0)
		return false;
	struct recorded_event *event = g_new0(struct recorded_event, 1);
	memcpy(&event->attr, attr.data, MIN(attr.size, sizeof(event->attr)));
	if (ids.big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN))
		record_swap_attr(&event->attr);
	event->index = events->list->len;
	event->scale = 1;
	event->ids = g_array_new(false, false, sizeof(uint64_t));
	while (reader_left(&ids.reader) >= sizeof(uint64_t))
		g_array_append_val(event->ids, (uint64_t){ cursor_u64(&ids) });
	for (guint i = 0; i < event->ids->len; i++) {
		uint64_t *id = &g_array_index(event->ids, uint64_t, i);
		g_hash_table_insert(events->by_id, id, event);
		events->recent[*id % RECENT_IDS] = (struct recent_id){ *id, event };
	}
	bind_format(events, event);
	g_ptr_array_add(events->list, event);
	return true;
}

bool recorded_events_read_formats(struct recorded_events *events, struct bytes tracing_data,
				  GError **error)
{
	bool whole = tracepoint_set_read(events->tracepoints, tracing_data, error);
	for (guint i = 0; i < events->list->len; i++)
		bind_format(events, events->list->pdata[i]);
	return whole;
}

static void set_name(struct recorded_event *event, const char *name)
{
	if (!*name)
		return;
	set_text(&event->name, name);
	event->is_named = true;
}

void recorded_events_read_names(struct recorded_events *events, struct cursor *event_desc)
{
	uint32_t count = cursor_u32(event_desc);
	uint32_t attr_size = cursor_u32(event_desc);
	for (uint32_t i = 0; i < count && !event_desc->reader.failed; i++) {
		reader_skip(&event_desc->reader, attr_size);
		uint64_t id_count = cursor_u32(event_desc);
		g_autofree char *name = cursor_string(event_desc);
		struct recorded_event *event =
			i < events->list->len ? events->list->pdata[i] : NULL;
		if (id_count) {
			event = recorded_events_find(events, cursor_u64(event_desc));
			reader_skip(&event_desc->reader, (id_count - 1) * sizeof(uint64_t));
		}
		if (event)
			set_name(event, name);
	}
}

void recorded_events_update(struct recorded_events *events,
			    const struct perf_record_event_update *update)
{
	struct recorded_event *event = recorded_events_find(events, update->id);
	size_t size = update->header.size - sizeof(*update);
	g_autofree char *text = g_strndup(update->data, size);
	if (!event)
		return;
	if (update->type == PERF_EVENT_UPDATE_NAME)
		set_name(event, text);
	else if (update->type == PERF_EVENT_UPDATE_UNIT)
		set_text(&event->unit, text);
	else if (update->type == PERF_EVENT_UPDATE_SCALE && size >= sizeof(event->scale))
		memcpy(&event->scale, update->data, sizeof(event->scale));
}

struct recorded_event *recorded_events_find(const struct recorded_events *events, uint64_t id)
{
	const struct recent_id *recent = &events->recent[id % RECENT_IDS];
	return recent->id == id ? recent->event : g_hash_table_lookup(events->by_id, &id);
}

bool recorded_event_is_dummy(const struct recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

bool recorded_event_is_off_cpu(const struct recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->attr.sample_type & PERF_SAMPLE_RAW && g_str_equal(event->name, "offcpu-time");
}
