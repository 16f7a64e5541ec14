/* Stands between the sampler and its sink, and puts kp's own samples in place of the hidden ones.
 */
#include "capture/bpf_source.h"
#include "capture/capture.h"
#include "capture/hidden.h"
#include "capture/hit_writer.h"
#include "capture/tracefs/source.h"
#include "capture/watch/source.h"
#include "perfdata/format.h"
#include "perfdata/order.h"

struct stream {
	struct capture *capture;
	const struct sampler_sink *sink;
	const struct event *tracker;
	GHashTable *by_id;
	GByteArray *out;
	/* Without BPF, kp pairs hits itself, and needs them in time order. NULL otherwise. */
	order_queue *queue;
	bool has_records, had_records; /* In this round, and in the one before. */
};

static const struct event *find_event(const struct stream *stream,
				      const struct perf_event_header *record)
{
	uint64_t id = sample_peek_id(&stream->tracker->attr, record);
	const struct event *event = g_hash_table_lookup(stream->by_id, &id);
	return event ? event : stream->tracker;
}

static void take_record(const struct stream *stream, const struct perf_event_header *record)
{
	const struct capture *capture = stream->capture;
	const struct event *event = find_event(stream, record);
	struct sample sample;
	if (record->type != PERF_RECORD_SAMPLE || !event->is_hidden) {
		if (capture->fallback)
			tracefs_source_notice(capture->fallback, record);
		capture_pass_on(event, record, stream->out);
	} else if (!sample_decode(&event->attr, record, &sample)) {
		return;
	} else if (capture->bpf && event == bpf_source_output(capture->bpf)) {
		bpf_source_take(capture->bpf, &sample);
	} else if (capture->fallback) {
		tracefs_source_take(capture->fallback, event, &sample);
	}
}

static bool flush(struct stream *stream, GError **error)
{
	GByteArray *out = stream->out;
	bool is_passed =
		!out->len || stream->sink->records(stream->sink->context,
						   (struct bytes){ out->data, out->len }, error);
	stream->has_records |= out->len > 0;
	g_byte_array_set_size(out, 0);
	return is_passed;
}

static bool flush_if_full(struct stream *stream, GError **error)
{
	enum {
		FULL_BYTES = 128 << 10
	};
	return stream->out->len < FULL_BYTES || flush(stream, error);
}

static bool take_records(void *context, struct bytes records, GError **error)
{
	struct stream *stream = context;
	for (size_t offset = 0; offset < records.size;) {
		const struct perf_event_header *record = (const void *)(records.data + offset);
		struct sample sample;
		offset += record->size;
		if (!stream->queue)
			take_record(stream, record);
		else if (sample_decode(&find_event(stream, record)->attr, record, &sample))
			order_queue_push(stream->queue, record, sample.time, 0);
		if (!flush_if_full(stream, error))
			return false;
	}
	return flush(stream, error);
}

static bool release_queued(struct stream *stream, bool is_last, GError **error)
{
	uint64_t safe = order_queue_end_round(stream->queue), tag;
	const struct perf_event_header *record;
	if (stream->sink->horizon)
		safe = MIN(safe, *stream->sink->horizon);
	while ((record = order_queue_pop(stream->queue, is_last ? UINT64_MAX : safe, &tag))) {
		take_record(stream, record);
		if (!flush_if_full(stream, error))
			return false;
	}
	return true;
}

static bool end_round(void *context, bool is_last, GError **error)
{
	struct stream *stream = context;
	if (stream->capture->bpf)
		bpf_source_take_rest(stream->capture->bpf, is_last);
	bool holds_hits = hit_writer_end_round(stream->capture->writer, is_last);
	if ((stream->queue && !release_queued(stream, is_last, error)) || !flush(stream, error))
		return false;
	/* The end of a round promises that no older hits will come. A tree is printed in any order.
	 */
	if (holds_hits && !stream->capture->prints_trees)
		return true;
	/* It takes the round after theirs, even an empty one, to release records. */
	bool is_needed = stream->has_records || stream->had_records || is_last ||
			 stream->capture->prints_trees || stream->sink->wants_every_round;
	stream->had_records = stream->has_records;
	stream->has_records = false;
	return !is_needed || stream->sink->round(stream->sink->context, is_last, error);
}

static void announce(void *context)
{
	const struct sampler_sink *sink = ((const struct stream *)context)->sink;
	if (sink->started)
		sink->started(sink->context);
}

bool capture_stream(struct capture *capture, struct sampler *sampler,
		    const struct sampler_sink *sink, GError **error)
{
	if (capture->watches)
		return watch_source_stream(capture->watches, sampler, sink, error);
	if (!capture->bpf && !capture->fallback)
		return sampler_run(sampler, sink, error);
	const GPtrArray *events = capture->events;
	g_autoptr(GHashTable) by_id = event_array_index(events);
	g_autoptr(order_queue) queue =
		capture->fallback && tracefs_source_needs_order(capture->fallback)
			? order_queue_new()
			: NULL;
	struct stream stream = { .capture = capture,
				 .sink = sink,
				 .tracker = events->pdata[events->len - 1],
				 .by_id = by_id,
				 .out = hit_writer_records(capture->writer),
				 .queue = queue };
	struct sampler_sink translating = { .records = take_records,
					    .round = end_round,
					    .is_satisfied = sink->is_satisfied,
					    .context = &stream,
					    .started = announce,
					    .wants_every_round = true };
	return sampler_run(sampler, &translating, error);
}
