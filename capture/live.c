#include "capture/live.h"

#include <unistd.h>

#include "perfdata/order.h"

enum {
	/* A thread is still sampled for a moment after its exit record. */
	EXITED_NAMES_KEPT = 4096
};

struct thread_name {
	char comm[PERF_COMM_SIZE];
	bool has_exited;
};

struct live {
	const struct live_sink *sink;
	const struct event *tracker;
	GHashTable *by_id;
	order_queue *queue;
	GHashTable *names; /* struct thread_name by tid. */
	GQueue exited;
	pid_t own_process;
};

static bool decode(const struct live *live, const struct perf_event_header *header,
		   struct live_record *record)
{
	uint64_t id = sample_peek_id(&live->tracker->attr, header);
	const struct event *event = g_hash_table_lookup(live->by_id, &id);
	record->header = header;
	record->event = event ? event : live->tracker;
	record->comm = NULL;
	return sample_decode(&record->event->attr, header, &record->sample);
}

static void set_name(struct live *live, uint32_t thread, const char *comm)
{
	struct thread_name *name = g_new0(struct thread_name, 1);
	g_strlcpy(name->comm, comm, sizeof(name->comm));
	g_hash_table_insert(live->names, GUINT_TO_POINTER(thread), name);
}

static struct thread_name *find_name(const struct live *live, uint32_t thread)
{
	return g_hash_table_lookup(live->names, GUINT_TO_POINTER(thread));
}

static void note_exit(struct live *live, uint32_t thread)
{
	struct thread_name *name = find_name(live, thread);
	if (!name)
		return;
	name->has_exited = true;
	g_queue_push_tail(&live->exited, GUINT_TO_POINTER(thread));
	if (live->exited.length <= EXITED_NAMES_KEPT)
		return;
	void *oldest = g_queue_pop_head(&live->exited);
	name = g_hash_table_lookup(live->names, oldest);
	if (name && name->has_exited)
		g_hash_table_remove(live->names, oldest);
}

static void follow_names(struct live *live, struct live_record *record)
{
	const struct perf_record_comm *comm = (const void *)record->header;
	const struct perf_record_task *task = (const void *)record->header;
	const struct thread_name *name;
	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
		name = find_name(live, (uint32_t)record->sample.tid);
		record->comm = name ? name->comm : record->sample.tid ? "?" : "swapper";
		break;
	case PERF_RECORD_COMM:
		set_name(live, comm->tid, comm->name);
		break;
	case PERF_RECORD_FORK:
		name = find_name(live, task->parent_tid);
		set_name(live, task->tid, name ? name->comm : "?");
		break;
	case PERF_RECORD_EXIT:
		note_exit(live, task->tid);
		break;
	default:
		break;
	}
}

static bool queue_records(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	struct live *live = context;
	for (size_t offset = 0; offset < records.size;) {
		const struct perf_event_header *header = (const void *)(records.data + offset);
		struct live_record record;
		offset += header->size;
		/* Writing a hit out would cause the next. */
		if (decode(live, header, &record) &&
		    (header->type != PERF_RECORD_SAMPLE || record.sample.pid != live->own_process))
			order_queue_push(live->queue, header, record.sample.time, 0);
	}
	return true;
}

static bool release_records(void *context, bool is_last, GError **error)
{
	struct live *live = context;
	const struct live_sink *sink = live->sink;
	uint64_t safe = order_queue_end_round(live->queue), tag;
	const struct perf_event_header *header;
	while (!*sink->is_satisfied &&
	       (header = order_queue_pop(live->queue, is_last ? UINT64_MAX : safe, &tag))) {
		struct live_record record;
		decode(live, header, &record);
		follow_names(live, &record);
		if (!sink->record(sink->context, &record, error))
			return false;
	}
	return sink->flush(sink->context, error);
}

static void announce(void *context)
{
	const struct live *live = context;
	live->sink->started(live->sink->context);
}

bool live_run(struct capture *capture, struct sampler *sampler, const struct live_sink *sink,
	      GError **error)
{
	const GPtrArray *events = capture->events;
	g_autoptr(GHashTable) by_id = event_array_index(events);
	g_autoptr(order_queue) queue = order_queue_new();
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct live live = { sink,  events->pdata[events->len - 1], by_id, queue,
			     names, .own_process = getpid() };
	struct sampler_sink rounds = { queue_records, release_records, sink->is_satisfied, &live,
				       announce };
	bool is_well = capture_stream(capture, sampler, &rounds, error);
	g_queue_clear(&live.exited);
	return is_well;
}
