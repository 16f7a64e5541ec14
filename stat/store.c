#include "stat/store.h"

#include "base/error.h"
#include "events/describe.h"
#include "events/tasks.h"
#include "perfdata/encode.h"
#include "perfdata/host.h"

/* What one record can list. */
enum {
	MOST_THREADS = 2700,
	MOST_CPUS = 32000,
};

static guint begin_update(GByteArray *out, enum perf_event_update_type type, uint64_t id)
{
	guint start = encode_record_begin(out, PERF_RECORD_EVENT_UPDATE);
	encode_u64(out, type);
	encode_u64(out, id);
	return start;
}

static void encode_unit(GByteArray *out, const struct event *event, uint64_t id)
{
	if (!event->unit)
		return;
	guint start = begin_update(out, PERF_EVENT_UPDATE_UNIT, id);
	encode_name(out, event->unit, sizeof(uint64_t));
	encode_record_end(out, start);
	start = begin_update(out, PERF_EVENT_UPDATE_SCALE, id);
	encode_bytes(out, &event->scale, sizeof(event->scale));
	encode_record_end(out, start);
}

static void encode_maps(GByteArray *out, const struct session *session)
{
	guint start = encode_record_begin(out, PERF_RECORD_THREAD_MAP);
	encode_u64(out, session->threads->len);
	for (guint i = 0; i < session->threads->len; i++) {
		pid_t thread = g_array_index(session->threads, pid_t, i);
		struct perf_thread_entry entry = { .pid = (uint64_t)thread };
		struct task_status status;
		if (task_read_status(thread, &status))
			g_strlcpy(entry.comm, status.comm, sizeof(entry.comm));
		encode_bytes(out, &entry, sizeof(entry));
	}
	encode_record_end(out, start);

	start = encode_record_begin(out, PERF_RECORD_CPU_MAP);
	encode_u16(out, PERF_CPU_MAP_CPUS);
	encode_u16(out, (uint16_t)session->cpus->len);
	for (guint i = 0; i < session->cpus->len; i++)
		encode_u16(out, (uint16_t)g_array_index(session->cpus, int, i));
	encode_record_end(out, start);
}

static void encode_config(GByteArray *out, const struct stat_config *config)
{
	const struct perf_stat_config_entry entries[] = {
		{ PERF_STAT_TERM_AGGREGATION,
		  config->per_cpu ? STAT_AGGREGATE_NONE : STAT_AGGREGATE_GLOBAL },
		{ PERF_STAT_TERM_INTERVAL, config->interval_ms },
		{ PERF_STAT_TERM_SCALE, config->scale },
	};
	guint start = encode_record_begin(out, PERF_RECORD_STAT_CONFIG);
	encode_u64(out, G_N_ELEMENTS(entries));
	encode_bytes(out, entries, sizeof(entries));
	encode_record_end(out, start);
}

bool stat_store_start(perf_writer *writer, const struct session *session,
		      const struct stat_config *config, char *const *argv, GError **error)
{
	if (session->threads->len > MOST_THREADS || session->cpus->len > MOST_CPUS) {
		error_set(error, ERROR_LIMIT, "stat records hold at most %d threads and %d CPUs",
			  MOST_THREADS, MOST_CPUS);
		return error_hint(error, "Save the totals instead: kp stat --json -o FILE");
	}
	host_describe(writer, argv);
	perf_writer_add_feature(writer, PERF_FEATURE_STAT);
	g_autoptr(GPtrArray) shown = event_array_shown(session->events);
	if (!events_describe(shown, true, writer, error) || !perf_writer_start(writer, error))
		return false;

	g_autoptr(GByteArray) out = g_byte_array_new();
	for (guint i = 0; i < shown->len; i++)
		encode_unit(out, shown->pdata[i], i + 1);
	encode_maps(out, session);
	encode_config(out, config);
	return perf_writer_append(writer, (struct bytes){ out->data, out->len }, error);
}

/* An event without records is one that was not supported. */
static void encode_event_counts(GByteArray *out, const struct counts *counts, guint index)
{
	if (((const struct event *)counts->events->pdata[index])->unsupported)
		return;
	for (guint cpu = 0; cpu < counts->cpus->len; cpu++) {
		for (guint thread = 0; thread < counts->threads; thread++) {
			const struct count *count = counts_at(counts, index, cpu, thread);
			struct perf_record_stat record = {
				.header = { .type = PERF_RECORD_STAT, .size = sizeof(record) },
				.id = index + 1,
				.cpu = (uint32_t)g_array_index(counts->cpus, int, cpu),
				.thread = thread,
				.value = count->value,
				.enabled = count->enabled,
				.running = count->running,
			};
			encode_bytes(out, &record, sizeof(record));
		}
	}
}

bool stat_store_counts(perf_writer *writer, const struct counts *counts,
		       const struct stat_config *config, GError **error)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	for (guint i = 0; i < counts->events->len; i++)
		encode_event_counts(out, counts, i);
	struct perf_record_stat_round round = {
		.header = { .type = PERF_RECORD_STAT_ROUND, .size = sizeof(round) },
		.type = config->interval_ms ? PERF_STAT_ROUND_INTERVAL : PERF_STAT_ROUND_FINAL,
		.time = counts->time,
	};
	encode_bytes(out, &round, sizeof(round));
	return perf_writer_append(writer, (struct bytes){ out->data, out->len }, error);
}
