#include "stat/replay.h"

#include "base/cpu_list.h"
#include "base/error.h"

enum {
	MOST_COUNTS = 1 << 22, /* Events times CPUs times threads. */
	ANY_CPU = 0xffff,
};

struct replay {
	recording *input;
	struct stat_config *config;
	GArray *cpus;
	uint64_t threads;
	struct counts *counts; /* From the first count on. */
	bool has_rounds;
};

static void add_cpu(GArray *cpus, uint64_t number)
{
	int cpu = number == ANY_CPU ? -1 : (int)number;
	if (number <= CPU_LIST_MOST)
		g_array_append_val(cpus, cpu);
}

static void read_cpu_mask(struct reader *body, GArray *cpus)
{
	uint64_t words = reader_uint(body, sizeof(uint16_t));
	uint64_t size = reader_uint(body, sizeof(uint16_t));
	if (size == sizeof(uint64_t))
		reader_skip(body, sizeof(uint32_t));
	for (uint64_t i = 0; i < words && !body->failed; i++) {
		uint64_t word = reader_uint(body, size);
		for (uint64_t bit = i * size * CHAR_BIT; word; word >>= 1, bit++)
			if (word & 1)
				add_cpu(cpus, bit);
	}
}

static void read_cpu_map(const struct perf_record_cpu_map *map, GArray *cpus)
{
	struct bytes bytes = { (const uint8_t *)map, map->header.size };
	struct reader body = reader_start(bytes, offsetof(struct perf_record_cpu_map, data));
	g_array_set_size(cpus, 0);
	if (map->type == PERF_CPU_MAP_CPUS) {
		for (uint64_t left = reader_uint(&body, sizeof(uint16_t)); left; left--)
			add_cpu(cpus, reader_uint(&body, sizeof(uint16_t)));
	} else if (map->type == PERF_CPU_MAP_MASK) {
		read_cpu_mask(&body, cpus);
	} else if (map->type == PERF_CPU_MAP_RANGE) {
		if (reader_uint(&body, sizeof(uint16_t)) & UINT8_MAX)
			add_cpu(cpus, ANY_CPU);
		uint64_t cpu = reader_uint(&body, sizeof(uint16_t));
		for (uint64_t last = reader_uint(&body, sizeof(uint16_t)); cpu <= last; cpu++)
			add_cpu(cpus, cpu);
	}
	if (body.failed)
		g_array_set_size(cpus, 0);
}

static void read_config(const struct perf_record_stat_config *record, struct stat_config *config)
{
	for (uint64_t i = 0; i < record->count; i++) {
		uint64_t value = record->entries[i].value;
		if (record->entries[i].term == PERF_STAT_TERM_AGGREGATION)
			config->per_cpu = value == STAT_AGGREGATE_NONE;
		else if (record->entries[i].term == PERF_STAT_TERM_INTERVAL)
			config->interval_ms = (unsigned)value;
		else if (record->entries[i].term == PERF_STAT_TERM_SCALE)
			config->scale = value;
	}
}

/* Each is unsupported until a count of it is met. */
static GPtrArray *copy_events(const GPtrArray *recorded)
{
	GPtrArray *events = event_array_new();
	for (guint i = 0; i < recorded->len; i++) {
		const struct recorded_event *from = recorded->pdata[i];
		struct event *event = event_new(from->name, from->attr.type, from->attr.config);
		event->attr = from->attr;
		event->unsupported = true;
		if (from->unit && *from->unit) {
			g_free(event->unit);
			event->unit = g_strdup(from->unit);
		}
		if (from->scale != 1)
			event->scale = from->scale;
		g_ptr_array_add(events, event);
	}
	return events;
}

/* Made at the first count, when the events, CPUs and threads are known. */
static struct counts *need_counts(struct replay *replay, GError **error)
{
	if (replay->counts)
		return replay->counts;
	const GPtrArray *recorded = recording_events(replay->input)->list;
	uint64_t size = (uint64_t)recorded->len * replay->cpus->len * replay->threads;
	if (!size) {
		error_set(error, ERROR_BAD_DATA,
			  "%s has counts before its events, CPUs and threads",
			  recording_name(replay->input));
	} else if (size > MOST_COUNTS) {
		error_set(error, ERROR_LIMIT, "%s has more than %d counts in a round",
			  recording_name(replay->input), MOST_COUNTS);
	} else {
		g_autoptr(GPtrArray) events = copy_events(recorded);
		replay->counts = counts_new(events, replay->cpus, (guint)replay->threads);
	}
	return replay->counts;
}

/* perf wrote an index into the CPU map before 5.17, and the CPU's number since. */
static guint find_cpu(const GArray *cpus, uint32_t cpu)
{
	for (guint i = 0; i < cpus->len; i++)
		if (g_array_index(cpus, int, i) == (int)cpu)
			return i;
	return cpu;
}

static bool read_count(struct replay *replay, const struct perf_record_stat *record, GError **error)
{
	if (!need_counts(replay, error))
		return false;
	struct counts *counts = replay->counts;
	const struct recorded_event *event =
		recorded_events_find(recording_events(replay->input), record->id);
	guint cpu = find_cpu(counts->cpus, record->cpu);
	if (!event || event->index >= counts->events->len || cpu >= counts->cpus->len ||
	    record->thread >= counts->threads)
		return error_set(error, ERROR_BAD_DATA,
				 "%s has a count for an event, CPU or thread that it does not list",
				 recording_name(replay->input));
	((struct event *)counts->events->pdata[event->index])->unsupported = false;
	*counts_at(counts, event->index, cpu, record->thread) =
		(struct count){ record->value, record->enabled, record->running };
	return true;
}

static bool end_round(struct replay *replay, const struct perf_record_stat_round *round,
		      GError **error)
{
	if (!need_counts(replay, error))
		return false;
	replay->counts->time = round->time;
	replay->counts->is_final = round->type == PERF_STAT_ROUND_FINAL;
	replay->has_rounds = true;
	return true;
}

static bool read_record(struct replay *replay, const struct perf_event_header *header,
			GError **error)
{
	const void *record = header;
	if (header->type == PERF_RECORD_STAT)
		return read_count(replay, record, error);
	if (header->type == PERF_RECORD_STAT_ROUND)
		return end_round(replay, record, error);
	if (replay->counts)
		return true;
	if (header->type == PERF_RECORD_CPU_MAP)
		read_cpu_map(record, replay->cpus);
	else if (header->type == PERF_RECORD_THREAD_MAP)
		replay->threads = ((const struct perf_record_thread_map *)record)->count;
	else if (header->type == PERF_RECORD_STAT_CONFIG)
		read_config(record, replay->config);
	return true;
}

bool stat_replay(recording *input, struct stat_config *config, counts_consumer consume,
		 void *context, GError **error)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	struct replay replay = { input, config, cpus };
	*config = (struct stat_config){ .scale = true };
	bool is_well = true;
	for (struct recorded record; is_well && recording_next(input, &record);) {
		is_well = read_record(&replay, record.header, error);
		if (is_well && record.header->type == PERF_RECORD_STAT_ROUND)
			is_well = consume(context, replay.counts, error);
	}
	counts_free(replay.counts);
	if (!is_well || !recording_check(input, error))
		return false;
	if (replay.has_rounds)
		return true;
	error_set(error, ERROR_BAD_DATA, "%s holds no counts", recording_name(input));
	return error_hint(error, "They come from kp stat record. For samples, use kp report.");
}
