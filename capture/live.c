#include "capture/live.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "events/describe.h"

struct live {
	const struct live_sink *sink;
	struct recorded_events events; /* The last is the tracker of tasks. */
	struct recording_info info;
	replay *source;
	pid_t own_process;
};

static bool add_format(tracepoint_set *formats, const struct event *event, GError **error)
{
	const struct event_tracepoint *point = &event->tracepoint;
	uint64_t id = event->attr.config;
	if (!event_is_tracepoint(event) || tracepoint_set_find(formats, id))
		return true;
	return tracepoint_set_add(formats, point->group, point->format, error) &&
	       (!point->schema || tracepoint_set_add_schema(formats, id, point->schema, error));
}

/* As a recording would describe it. */
static bool add_event(struct recorded_events *events, const struct event *event, GError **error)
{
	g_autoptr(GArray) ids = event_list_ids(event);
	struct bytes own = { (const uint8_t *)ids->data, ids->len * sizeof(uint64_t) };
	struct cursor listed = { reader_start(own, 0), G_BYTE_ORDER == G_BIG_ENDIAN };
	if (!add_format(events->tracepoints, event, error))
		return false;
	if (!recorded_events_add(
		    events, (struct bytes){ (const uint8_t *)&event->attr, sizeof(event->attr) },
		    listed))
		return error_set(error, ERROR_LIMIT, "at most %d events can be traced at once",
				 RECORDED_EVENTS_MOST);
	struct recorded_event *added = events->list->pdata[events->list->len - 1];
	g_free(added->name);
	added->name = text_printable(event->name);
	return true;
}

static bool feed_records(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	struct live *live = context;
	struct recorded_event *tracker = live->events.list->pdata[live->events.list->len - 1];
	for (size_t offset = 0; offset < records.size;) {
		struct recorded record = { .header = (const void *)(records.data + offset) };
		offset += record.header->size;
		record.event = recorded_events_find(&live->events,
						    sample_peek_id(&tracker->attr, record.header));
		record.event = record.event ? record.event : tracker;
		/* Writing a hit out would cause the next. */
		if (sample_decode(&record.event->attr, record.header, &record.sample) &&
		    (record.header->type != PERF_RECORD_SAMPLE ||
		     record.sample.pid != live->own_process))
			replay_feed(live->source, &record);
	}
	return true;
}

static bool release_hits(void *context, bool is_last, GError **error)
{
	const struct live *live = context;
	const struct live_sink *sink = live->sink;
	replay_end_round(live->source, is_last);
	for (struct hit *hit;
	     !*sink->is_satisfied && (hit = replay_next(live->source)) && hit->kind != HIT_PAUSE;)
		if (!sink->take(sink->context, hit, error))
			return false;
	return sink->take(sink->context, &(struct hit){ HIT_PAUSE }, error);
}

static void announce(void *context)
{
	const struct live *live = context;
	live->sink->started(live->sink->context);
}

bool live_run(struct capture *capture, struct sampler *sampler,
	      const struct replay_options *options, const struct live_sink *sink, GError **error)
{
	struct live live = { sink, .own_process = getpid() };
	struct utsname kernel = { 0 };
	uname(&kernel);
	recorded_events_init(&live.events);
	recording_info_init(&live.info);
	live.info.release = g_strdup(kernel.release);
	live.info.hostname = g_strdup(kernel.nodename);

	g_autoptr(GPtrArray) shown = event_array_shown(capture->events);
	bool is_well = true;
	for (guint i = 0; is_well && i < shown->len; i++)
		is_well = add_event(&live.events, shown->pdata[i], error);
	live.source = is_well ? replay_new_fed(&live.events, &live.info, options, error) : NULL;
	struct sampler_sink rounds = { feed_records, release_hits, sink->is_satisfied, &live,
				       announce };
	is_well = live.source && capture_stream(capture, sampler, &rounds, error);

	replay_free(live.source);
	recording_info_clear(&live.info);
	recorded_events_clear(&live.events);
	return is_well;
}
