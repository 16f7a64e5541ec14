#include "capture/perf/sampler.h"

#include <sys/ioctl.h>

#include "base/error.h"
#include "base/log.h"
#include "capture/perf/attributes.h"
#include "capture/perf/existing.h"
#include "capture/perf/rings.h"
#include "elf/running_kernel.h"
#include "events/open.h"
#include "perfdata/sample.h"

/*
 * Rings are read on a timer as well as when they fill. For a live reader that is cheaper than a
 * wake-up for each hit, and puts no work on the traced task.
 */
enum {
	LIVE_TICK_US = 20000,
	SETTLE_TICK_US = 5000,
	IDLE_TICK_US = 250000,
	LEAST_RING_BYTES = 64 * 1024,
	TRACKER_RING_BYTES = 256 * 1024,
	WAKE_BYTES = 256 * 1024,
};

struct sampler {
	struct session *session;
	struct sampler_options options;
	ring_set *forward;
	ring_set *backward; /* Or NULL. */
	const struct sampler_sink *sink;
	struct known_modules modules;
	GHashTable *audited; /* The events by id, if some event is_audited(); or NULL. */
	uint64_t newest;     /* The time of the latest record. */
	bool has_records;    /* Since the last round. */
	bool had_records;    /* In the last round. */
};

static bool map_rings(struct sampler *sampler, size_t bytes, GError **error)
{
	const GPtrArray *events = sampler->session->events;
	g_clear_pointer(&sampler->forward, ring_set_free);
	bool overwrite = sampler->options.overwrite;
	sampler->forward = ring_set_new(events, overwrite ? MIN(bytes, TRACKER_RING_BYTES) : bytes,
					false, error);
	if (!sampler->forward || !overwrite)
		return sampler->forward != NULL;
	sampler->backward = ring_set_new(events, bytes, true, error);
	return sampler->backward != NULL;
}

/* The default size gives way to the limit on locked memory. */
static bool map_largest_rings(struct sampler *sampler, size_t bytes, GError **error)
{
	for (; !sampler->options.ring_bytes && bytes > LEAST_RING_BYTES; bytes /= 2) {
		g_autoptr(GError) failure = NULL;
		if (map_rings(sampler, bytes, &failure))
			return true;
		log_verbose("no room for buffers of %zu KiB", bytes / 1024);
	}
	return map_rings(sampler, bytes, error);
}

/* The kernel would wake kp when a ring is half full, which leaves only half of it as a reserve. */
static void wake_early(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		struct perf_event_attr *attr = &((struct event *)events->pdata[i])->attr;
		attr->watermark = 1;
		attr->wakeup_watermark = WAKE_BYTES;
	}
}

/*
 * Before Linux 6.0 a loss is told only by a later record, and none may come. So kp compares the
 * samples with the event's count.
 */
static bool is_audited(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	return !(attr->read_format & PERF_FORMAT_LOST) && event_is_tracepoint(event) &&
	       !attr->freq && attr->sample_period == 1 && !attr->write_backward;
}

struct sampler *sampler_new(struct session *session, const struct sampler_options *options,
			    GError **error)
{
	size_t bytes = options->ring_bytes;
	if (!bytes)
		bytes = ring_set_default_bytes(session->online_cpus->len,
					       options->call_graph == CALL_GRAPH_DWARF);
	if (!attributes_set(session->events, options, error))
		return NULL;

	if (bytes / 2 > WAKE_BYTES && !options->overwrite)
		wake_early(session->events);
	g_autoptr(owned_sampler) made = g_new(struct sampler, 1);
	*made = (struct sampler){ session, *options };
	session->wants_trigger = options->overwrite;
	if (!session_open(session, error) || !map_largest_rings(made, bytes, error))
		return NULL;
	for (guint i = 0; !made->audited && i < session->events->len; i++)
		if (is_audited(session->events->pdata[i]))
			made->audited = event_array_index(session->events);
	return g_steal_pointer(&made);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	ring_set_free(sampler->forward);
	ring_set_free(sampler->backward);
	g_clear_pointer(&sampler->modules.list, g_array_unref);
	g_clear_pointer(&sampler->audited, g_hash_table_unref);
	g_free(sampler);
}

static bool pass_on(void *context, struct bytes records, GError **error)
{
	struct sampler *sampler = context;
	sampler->has_records = true;
	return sampler->sink->records(sampler->sink->context, records, error);
}

static const struct event *tracker_of(const struct sampler *sampler)
{
	const GPtrArray *events = sampler->session->events;
	return events->pdata[events->len - 1];
}

static void count_samples(const struct sampler *sampler, struct bytes records)
{
	for (size_t at = 0; at < records.size;) {
		const struct perf_event_header *record = (const void *)(records.data + at);
		uint64_t id = sample_peek_id(&tracker_of(sampler)->attr, record);
		struct event *event = g_hash_table_lookup(sampler->audited, &id);
		struct sample sample;
		at += record->size;
		if (record->type != PERF_RECORD_SAMPLE || !event ||
		    !sample_decode(&event->attr, record, &sample))
			continue;
		event->samples++;
		event->sampled_period += sample.period;
	}
}

/* The records of every event begin and end alike, so the tracker's layout finds their time. */
static bool take_records(void *context, struct bytes records, GError **error)
{
	struct sampler *sampler = context;
	const struct perf_event_header *last = NULL;
	if (sampler->audited)
		count_samples(sampler, records);
	for (size_t at = 0; sampler->modules.list && at < records.size; at += last->size)
		last = (const void *)(records.data + at);
	struct sample sample;
	if (last && sample_decode(&tracker_of(sampler)->attr, last, &sample))
		sampler->newest = MAX(sampler->newest, sample.time);
	return pass_on(sampler, records, error);
}

static bool follow_modules(struct sampler *sampler, GError **error)
{
	return (!sampler->has_records && !sampler->backward) ||
	       existing_report_modules(&sampler->modules, sampler->newest,
				       &tracker_of(sampler)->attr, pass_on, sampler, error);
}

static bool read_round(struct sampler *sampler, enum session_wake wake, GError **error)
{
	if (!ring_set_drain(sampler->forward, take_records, sampler, error))
		return false;
	/* Until the samples are dumped, a round would let readers run ahead of them. */
	if (sampler->backward && wake == SESSION_AWAKE)
		return follow_modules(sampler, error);
	if (sampler->backward && !ring_set_drain(sampler->backward, take_records, sampler, error))
		return false;
	if (!follow_modules(sampler, error))
		return false;

	/* It takes the round after theirs, even an empty one, to release records. */
	bool is_last = wake == SESSION_ENDED;
	bool is_needed = sampler->has_records || sampler->had_records || is_last ||
			 sampler->sink->wants_every_round;
	sampler->had_records = sampler->has_records;
	sampler->has_records = false;
	return !is_needed || sampler->sink->round(sampler->sink->context, is_last, error);
}

static gint64 next_tick(const struct sampler *sampler)
{
	if (!sampler->options.live)
		return g_get_monotonic_time() + IDLE_TICK_US;
	return g_get_monotonic_time() + (sampler->had_records ? SETTLE_TICK_US : LIVE_TICK_US);
}

/* The tracker runs while /proc is read, so that no change falls between the two. */
static bool report_existing(struct sampler *sampler, GError **error)
{
	const GPtrArray *events = sampler->session->events;
	const struct event *tracker = tracker_of(sampler);
	for (guint i = 0; !sampler->modules.list && i < events->len; i++)
		if (!((const struct event *)events->pdata[i])->attr.exclude_kernel)
			sampler->modules.list = running_kernel_modules(NULL);
	if (!tracker->attr.enable_on_exec &&
	    !event_control(tracker, PERF_EVENT_IOC_ENABLE, 0, error))
		return false;
	return existing_report(sampler->session, &tracker->attr, pass_on, sampler, error);
}

bool sampler_run(struct sampler *sampler, const struct sampler_sink *sink, GError **error)
{
	struct session *session = sampler->session;
	sampler->sink = sink;
	if (!report_existing(sampler, error) || !session_start(session, error))
		return false;
	if (sink->started)
		sink->started(sink->context);
	bool is_well = true;
	while (is_well && !(sink->is_satisfied && *sink->is_satisfied)) {
		enum session_wake wake =
			ring_set_wait(sampler->forward, session, next_tick(sampler));
		if (wake == SESSION_ENDED)
			break;
		if (sampler->backward)
			ring_set_update(sampler->backward, session);
		is_well = read_round(sampler, wake, error);
	}
	session_stop(session);
	return is_well && read_round(sampler, SESSION_ENDED, error);
}

bool sampler_count_lost(const struct event *event, uint64_t *lost)
{
	*lost = 0;
	bool is_told = event->attr.read_format & PERF_FORMAT_LOST;
	if (!is_told && (!is_audited(event) || event->samples != event->sampled_period))
		return false;
	for (guint i = 0; i < event->descriptors->len; i++) {
		uint64_t words[EVENT_READ_WORDS]; /* The count, the id and the losses. */
		event_read(event, i, words);
		*lost += words[is_told ? 2 : 0];
	}
	*lost -= MIN(*lost, is_told ? 0 : event->samples);
	return true;
}
