#include "capture/replay.h"

#include "perfdata/deferred.h"
#include "perfdata/off_cpu.h"
#include "perfdata/order.h"

enum {
	QUIET_MILLISECONDS = 20,     /* After a round, and nothing older will come. */
	PARTING_MILLISECONDS = 2000, /* For an interrupted recorder to write what it has. */
	LOST_TO_FILTER = 1 << 15,    /* In the misc of LOST_SAMPLES: a BPF filter dropped them. */
};

/* The last value of a counter that samples carry. */
struct counter {
	uint64_t id;
	const struct thread *thread; /* NULL unless each thread has its own count. */
	uint64_t value, time;
};

struct replay {
	recording *input; /* NULL if it is fed. */
	const struct recorded_events *events;
	const struct recording_info *info;
	const struct replay_options *options;
	machine *host;
	order_queue *queue;
	deferred_queue *deferred; /* Comes after `queue`, once a recording turns out to need it. */
	uint64_t limit;		  /* Records up to this time can leave the queue. */
	bool draining, ended, after_round, paused;
	bool selects_moments, selects_threads, selects_frames;
	uint64_t latest, out_of_order, missing_stacks, changes;
	uint64_t lost_records, lost_samples;

	struct hit hit;
	const struct recorded_event *leader; /* Of the group whose counters are being given out. */
	size_t next_counter;
	GHashTable *counters; /* A set of struct counter. */
	GArray *off_cpu_chain;
	struct stack stack;
};

/* A program's address has a meaning only while a hit of that program is in hand. */
static const char *name_address(void *data, uint64_t address, uint64_t *start)
{
	const replay *source = data;
	const struct tracepoint *format = source->hit.thread ? source->hit.event->tracepoint : NULL;
	bool is_own = format && format->schema && !format->schema->keeps_perf_text &&
		      (int64_t)address > 0;
	struct frame frame;
	machine_resolve(source->host, is_own ? source->hit.thread : NULL, address, false, &frame);
	*start = address - frame.distance;
	return frame.function ? frame.function->name : NULL;
}

static bool is_wanted(unsigned type)
{
	const unsigned wanted = 1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_MMAP |
				1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_COMM |
				1 << PERF_RECORD_FORK | 1 << PERF_RECORD_KSYMBOL |
				1 << PERF_RECORD_LOST | 1 << PERF_RECORD_DEFERRED_STACK;
	return type < 32 && wanted >> type & 1;
}

static void drain_to(replay *source, uint64_t limit)
{
	source->limit = limit;
	source->draining = true;
}

/* Queues the next record. Returns whether it was one of the kernel's. */
static bool read_record(replay *source)
{
	struct recorded record;
	if (!recording_next(source->input, &record)) {
		source->ended = true;
		drain_to(source, UINT64_MAX);
		return false;
	}
	const struct perf_event_header *header = record.header;
	source->after_round = header->type == PERF_RECORD_FINISHED_ROUND;
	if (!source->deferred &&
	    (header->type == PERF_RECORD_DEFERRED_STACK || sample_is_deferred(&record.sample)))
		source->deferred = deferred_queue_new();
	if (is_wanted(header->type) || (source->deferred && header->type == PERF_RECORD_EXIT)) {
		uint64_t time = record.sample.time == UINT64_MAX ? 0 : record.sample.time;
		order_queue_push(source->queue, header, time, record.event->index);
		if (!time || order_queue_size(source->queue) > REPLAY_WAITING_BYTES_MOST)
			drain_to(source, time);
	} else if (source->after_round && !recording_layout(source->input)->is_folder) {
		drain_to(source, order_queue_end_round(source->queue));
	} else if (header->type == PERF_RECORD_LOST_SAMPLES && !(header->misc & LOST_TO_FILTER)) {
		source->lost_samples += ((const struct perf_record_lost_samples *)header)->lost;
	}
	return record.event;
}

static guint hash_counter(const void *data)
{
	const struct counter *counter = data;
	return g_int64_hash(&counter->id) ^ g_direct_hash(counter->thread);
}

static gboolean is_same_counter(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;
	return a->id == b->id && a->thread == b->thread;
}

static replay *new_source(const struct recorded_events *events, const struct recording_info *info,
			  const struct replay_options *options)
{
	replay *source = g_new0(replay, 1);
	source->events = events;
	source->info = info;
	source->options = options;
	source->queue = order_queue_new();
	source->counters = g_hash_table_new_full(hash_counter, is_same_counter, g_free, NULL);
	source->off_cpu_chain = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	source->hit.source = source;
	return source;
}

static bool start_machine(replay *source, GError **error)
{
	source->host = machine_new(&source->options->symbols, source->info, error);
	tracepoint_set_resolver(source->events->tracepoints, name_address, source);
	return source->host;
}

replay *replay_new(recording *input, struct replay_options *options, GError **error)
{
	g_autoptr(replay) source =
		new_source(recording_events(input), recording_info(input), options);
	const struct selection *selection = &options->selection;
	source->input = input;
	/* In a pipe, the names of events come among the first records. */
	while (!source->ended && !read_record(source))
		continue;
	if (!start_machine(source, error) || !selection_bind(&options->selection, input, error))
		return NULL;
	source->selects_moments = selection->cpus || selection->spans;
	source->selects_threads = selection->comms || selection->pids || selection->tids;
	source->selects_frames = selection->dsos || selection->symbols;
	return g_steal_pointer(&source);
}

replay *replay_new_fed(const struct recorded_events *events, const struct recording_info *info,
		       const struct replay_options *options, GError **error)
{
	g_autoptr(replay) source = new_source(events, info, options);
	return start_machine(source, error) ? g_steal_pointer(&source) : NULL;
}

void replay_feed(replay *source, const struct recorded *record)
{
	if (is_wanted(record->header->type) || record->header->type == PERF_RECORD_EXIT)
		order_queue_push(source->queue, record->header, record->sample.time,
				 record->event->index);
}

void replay_end_round(replay *source, bool is_last)
{
	source->ended = is_last;
	drain_to(source, is_last ? UINT64_MAX : order_queue_end_round(source->queue));
}

void replay_free(replay *source)
{
	if (!source)
		return;
	g_hash_table_unref(source->counters);
	g_array_unref(source->off_cpu_chain);
	deferred_queue_free(source->deferred);
	order_queue_free(source->queue);
	machine_free(source->host);
	g_clear_pointer(&source->input, recording_free);
	g_free(source);
}

const recording *replay_recording(const replay *source)
{
	return source->input;
}

const GPtrArray *replay_events(const replay *source)
{
	return source->events->list;
}

const struct selection *replay_selection(const replay *source)
{
	return &source->options->selection;
}

machine *replay_machine(const replay *source)
{
	return source->host;
}

bool replay_has_stacks(const replay *source)
{
	const GPtrArray *events = replay_events(source);
	for (guint i = 0; i < events->len; i++)
		if (event_has_stacks(events->pdata[i]) &&
		    !recorded_event_is_dummy(events->pdata[i]))
			return true;
	return false;
}

bool replay_has_ended(const replay *source)
{
	return source->ended;
}

uint64_t replay_lost(const replay *source)
{
	/* A recorder that can ask the kernel for totals writes those too, at the end. */
	return MAX(source->lost_records, source->lost_samples);
}

uint64_t replay_out_of_order(const replay *source)
{
	return source->out_of_order;
}

uint64_t replay_changes(const replay *source)
{
	return source->changes;
}

uint64_t replay_missing_stacks(const replay *source)
{
	return source->missing_stacks;
}

/* How far the counter @id has come since its last sample. An inherited one counts for a thread. */
static uint64_t advance_counter(replay *source, uint64_t id, uint64_t value)
{
	struct counter key = { id, source->leader->attr.inherit ? source->hit.thread : NULL };
	struct counter *counter = g_hash_table_lookup(source->counters, &key);
	if (!counter) {
		counter = g_memdup2(&key, sizeof(key));
		g_hash_table_add(source->counters, counter);
	}
	/* A sample that comes late has been counted with the one that overtook it. */
	uint64_t time = source->hit.sample.time;
	if (value < counter->value && time < counter->time)
		return 0;
	/* A count that falls is that of a new thread, whose fork was lost. */
	uint64_t step = value < counter->value ? value : value - counter->value;
	counter->value = value;
	counter->time = time;
	return step;
}

/* A leader's sample stands for one of each event in its group that has counted since the last. */
static bool next_counter(replay *source)
{
	struct hit *hit = &source->hit;
	uint64_t value = 0;
	uint64_t id = 0;
	while (sample_counter(&source->leader->attr, &hit->sample, source->next_counter++, &value,
			      &id)) {
		hit->event = recorded_events_find(source->events, id);
		hit->sample.period = hit->event ? advance_counter(source, id, value) : 0;
		if (hit->sample.period)
			return true;
	}
	source->leader = NULL;
	return false;
}

static enum hit_kind judge_sample(const replay *source, struct hit *hit)
{
	const struct selection *selection = &source->options->selection;
	if (source->selects_moments && !selection_has_moment(selection, &hit->sample))
		return HIT_OUTSIDE;
	bool left_out =
		(source->selects_threads && !selection_has_thread(selection, hit->thread)) ||
		(source->selects_frames && !selection_has_frame(selection, hit_frame(hit)));
	hit->fails_only_filter =
		selection->filter && !left_out &&
		!selection_has_values(selection, hit->event, &hit->sample, hit->thread);
	return left_out || hit->fails_only_filter ? HIT_LEFT_OUT : HIT_SAMPLE;
}

/* Gives @sample what a newer perf keeps elsewhere than in its fields. */
static void complete_sample(replay *source, const struct recorded_event *event,
			    struct sample *sample)
{
	if (source->deferred && sample_is_deferred(sample))
		source->missing_stacks += !deferred_queue_complete(source->deferred, sample);
	if (!source->input || !recorded_event_is_off_cpu(event))
		return;
	off_cpu_unpack(sample, recording_layout(source->input)->is_big_endian,
		       source->off_cpu_chain);
	int32_t first = sample->pid, second = sample->tid;
	if (machine_has_thread(source->host, second, first)) {
		sample->pid = second;
		sample->tid = first;
	}
}

/* Whether @record makes a hit. */
static bool take_record(replay *source, const struct perf_event_header *record, uint64_t index)
{
	struct hit *hit = &source->hit;
	if (record->type == PERF_RECORD_EXIT && !source->input)
		machine_forget_thread(source->host,
				      (int32_t)((const struct perf_record_task *)record)->tid);
	if (record->type != PERF_RECORD_SAMPLE && record->type != PERF_RECORD_LOST) {
		machine_apply(source->host, record);
		source->changes += record->type != PERF_RECORD_DEFERRED_STACK;
		return false;
	}
	hit->event = replay_events(source)->pdata[index];
	sample_decode(&hit->event->attr, record, &hit->sample);
	if (record->type == PERF_RECORD_SAMPLE)
		complete_sample(source, hit->event, &hit->sample);
	hit->thread = machine_thread(source->host, hit->sample.pid, hit->sample.tid);
	hit->has_frame = hit->has_stack = hit->fails_only_filter = false;
	if (record->type == PERF_RECORD_LOST) {
		hit->kind = HIT_LOST;
		hit->lost = ((const struct perf_record_lost *)record)->lost;
		source->lost_records += hit->lost;
		return true;
	}
	source->out_of_order += hit->sample.time < source->latest;
	source->latest = hit->sample.time;
	hit->kind = judge_sample(source, hit);
	if (G_UNLIKELY(hit->sample.read.size && hit->event->attr.read_format & PERF_FORMAT_ID)) {
		source->leader = hit->event;
		source->next_counter = 0;
		return next_counter(source);
	}
	return true;
}

/* The next record that is due, or NULL. @index is that of its event. */
static const struct perf_event_header *pop_record(replay *source, uint64_t *index)
{
	if (G_LIKELY(!source->deferred))
		return order_queue_pop(source->queue, source->limit, index);
	const struct perf_event_header *record;
	while (!(record = deferred_queue_pop(source->deferred,
					     source->ended && !order_queue_size(source->queue),
					     index)) &&
	       (record = order_queue_pop(source->queue, source->limit, index))) {
		const struct recorded_event *event = replay_events(source)->pdata[*index];
		deferred_queue_push(source->deferred, &event->attr, record, *index);
	}
	return record;
}

static bool is_interrupted(const replay *source)
{
	return source->options->interrupted && *source->options->interrupted;
}

/* One step of waiting for a pipe that is empty. Returns whether to tell the caller of a pause. */
static bool wait_for_pipe(replay *source)
{
	if (!source->paused) {
		source->paused = true;
		return true;
	}
	bool parting = is_interrupted(source);
	bool holds_round = source->after_round && order_queue_size(source->queue);
	if (recording_wait(source->input, holds_round ? QUIET_MILLISECONDS : PARTING_MILLISECONDS))
		return false;
	source->ended = parting && !holds_round;
	if (holds_round || parting)
		drain_to(source, UINT64_MAX);
	return false;
}

struct hit *replay_next(replay *source)
{
	if (G_UNLIKELY(source->leader) && next_counter(source))
		return &source->hit;
	bool is_live = !source->input || recording_layout(source->input)->is_live;
	source->hit.thread = NULL;
	for (;;) {
		if (!is_live && is_interrupted(source))
			return NULL;
		if (source->draining) {
			uint64_t index = 0;
			const struct perf_event_header *record = pop_record(source, &index);
			source->draining = record;
			if (record && take_record(source, record, index)) {
				source->paused = false;
				return &source->hit;
			}
		} else if (source->ended) {
			return NULL;
		} else if (!is_live || (source->input && recording_wait(source->input, 0))) {
			read_record(source);
		} else if (!source->input || wait_for_pipe(source)) {
			source->hit.kind = HIT_PAUSE;
			return &source->hit;
		}
	}
}

const struct frame *hit_frame(struct hit *hit)
{
	if (hit->has_frame)
		return &hit->frame;
	machine *host = hit->source->host;
	unsigned mode = hit->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER)
		machine_resolve(host, mode == PERF_RECORD_MISC_USER ? hit->thread : NULL,
				hit->sample.ip, false, &hit->frame);
	else
		machine_resolve_foreign(host, hit->sample.ip, &hit->frame);
	hit->has_frame = true;
	return &hit->frame;
}

const struct stack *hit_stack(struct hit *hit)
{
	replay *source = hit->source;
	if (!hit->has_stack)
		stack_resolve(source->host, source->info->arch, hit->thread, hit->event,
			      &hit->sample, &source->options->stacks, &source->stack);
	hit->has_stack = true;
	return &source->stack;
}

const char *hit_host(const struct hit *hit)
{
	return hit->source->info->hostname;
}
