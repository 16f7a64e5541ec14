#include "record/recorder.h"

#include "base/error.h"
#include "events/describe.h"
#include "perfdata/encode.h"
#include "perfdata/host.h"
#include "record/build_ids.h"

/* How every sample starts: see attributes.c. */
struct sample_start {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time;
};

/* How the kernel's other records end. */
struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, spare;
	uint64_t id;
};

struct recorder {
	const struct session *session;
	const GPtrArray *shown; /* Its events that are not hidden. */
	perf_writer *writer;
	hit_files *files;
	GHashTable *by_id; /* NULL if no sample has a call chain. */
	struct recorder_totals *totals;
	uint64_t first_time, last_time;
};

static bool any_has_stacks(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++)
		if (((const struct event *)events->pdata[i])->attr.sample_type &
		    PERF_SAMPLE_CALLCHAIN)
			return true;
	return false;
}

static void note_stack(const struct recorder *recorder, const struct sample_start *start)
{
	const struct event *event = g_hash_table_lookup(recorder->by_id, &start->id);
	struct sample sample;
	if (event && sample_decode(&event->attr, &start->header, &sample))
		for (size_t i = 0; i < sample.callchain_length; i++)
			hit_files_add_address(recorder->files, sample.callchain[i]);
}

static void note_record(struct recorder *recorder, const struct perf_event_header *record)
{
	const struct sample_start *sample = (const void *)record;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		recorder->totals->samples++;
		recorder->first_time = MIN(recorder->first_time, sample->time);
		recorder->last_time = MAX(recorder->last_time, sample->time);
		hit_files_add_address(recorder->files, sample->ip);
		if (recorder->by_id)
			note_stack(recorder, sample);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		hit_files_add_map(recorder->files, record);
		break;
	case PERF_RECORD_LOST:
		recorder->totals->lost += ((const struct perf_record_lost *)record)->lost;
		break;
	case PERF_RECORD_THROTTLE:
		recorder->totals->throttled++;
		break;
	default:
		break;
	}
}

static bool write_records(void *context, struct bytes records, GError **error)
{
	struct recorder *recorder = context;
	if (!perf_writer_append(recorder->writer, records, error))
		return false;

	for (size_t offset = 0; offset < records.size;) {
		const struct perf_event_header *record = (const void *)(records.data + offset);
		note_record(recorder, record);
		offset += record->size;
	}
	return true;
}

/* The kernel reports a loss only with the next record that fits, so the totals are added. */
static bool write_losses(const struct recorder *recorder, GError **error)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	for (guint i = 0; i < recorder->session->events->len; i++) {
		const struct event *event = recorder->session->events->pdata[i];
		struct sample_id id = { .time = recorder->last_time };
		uint64_t lost;
		if (!sampler_count_lost(event, &lost) || !lost)
			continue;
		id.id = event->is_hidden ? event->stands_for->virtual_id : 0;
		for (guint j = 0; !id.id; j++)
			id.id = event_descriptor(event, j)->id;
		guint start = encode_record_begin(out, PERF_RECORD_LOST_SAMPLES);
		encode_u64(out, lost);
		encode_bytes(out, &id, sizeof(id));
		encode_record_end(out, start);
	}
	return perf_writer_append(recorder->writer, (struct bytes){ out->data, out->len }, error);
}

static bool end_round(void *context, bool is_last, GError **error)
{
	struct recorder *recorder = context;
	hit_files_end_round(recorder->files);
	return (!is_last || write_losses(recorder, error)) &&
	       perf_writer_end_round(recorder->writer, error);
}

static bool start(const struct recorder *recorder, const struct recorder_options *options,
		  GError **error)
{
	host_describe(recorder->writer, options->argv);
	if (options->compression)
		perf_writer_compress(recorder->writer, options->compression);
	return events_describe(recorder->shown, false, recorder->writer, error) &&
	       perf_writer_start(recorder->writer, error);
}

static bool finish(const struct recorder *recorder, const struct recorder_options *options,
		   GError **error)
{
	if (!options->skip_build_ids) {
		g_autoptr(GPtrArray) files = hit_files_list(recorder->files);
		build_ids_add(recorder->writer, files, !options->skip_cache,
			      recorder->totals->warnings);
	}
	if (recorder->totals->samples) {
		GByteArray *out =
			perf_writer_add_feature(recorder->writer, PERF_FEATURE_SAMPLE_TIME);
		encode_u64(out, recorder->first_time);
		encode_u64(out, recorder->last_time);
	}
	events_describe_groups(recorder->shown, recorder->writer);
	return perf_writer_finish(recorder->writer, error);
}

bool recorder_run(struct capture *capture, struct session *session, struct sampler *sampler,
		  const struct recorder_options *options, struct recorder_totals *totals,
		  GError **error)
{
	g_autoptr(perf_writer) writer = perf_writer_new(options->path, error);
	if (!writer)
		return false;
	g_autoptr(hit_files) files = hit_files_new(options->takes_all_builds);
	g_autoptr(GHashTable) by_id =
		any_has_stacks(session->events) ? event_array_index(session->events) : NULL;
	g_autoptr(GPtrArray) shown = event_array_shown(session->events);
	struct recorder recorder = { session, shown, writer, files, by_id, totals, UINT64_MAX };
	struct sampler_sink sink = { write_records, end_round, NULL, &recorder };

	g_autoptr(GError) problem = NULL;
	bool is_whole = start(&recorder, options, &problem) &&
			capture_stream(capture, sampler, &sink, &problem) &&
			finish(&recorder, options, &problem);
	if (!session->stopped)
		perf_writer_discard(writer);
	totals->bytes = perf_writer_size(writer);
	totals->record_bytes = perf_writer_record_bytes(writer);
	if (error_is(problem, ERROR_INTERRUPTED))
		g_ptr_array_add(
			totals->warnings,
			g_strconcat(problem->message, ", so the recording ends there.", NULL));
	if (is_whole || error_is(problem, ERROR_INTERRUPTED))
		return true;
	g_propagate_error(error, g_steal_pointer(&problem));
	return false;
}
