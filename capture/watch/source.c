#include "capture/watch/source.h"

#include <inttypes.h>
#include <poll.h>

#include "base/text.h"
#include "bpf/bind.h"
#include "capture/hidden.h"
#include "capture/hit_writer.h"
#include "capture/watch/breakpoints.h"
#include "capture/watch/history.h"
#include "capture/watch/values.h"
#include "events/hotplug.h"

/* A record that waits, as none may overtake a write that has no verdict yet. */
struct held {
	uint64_t time;
	bool is_write;
	struct seen_write write;
	uint64_t record[];
};

struct shortfall {
	uint64_t raced, untested, skipped;
};

struct watch_source {
	struct capture *capture;
	GArray *variables; /* struct watched, one for each request. */
	struct event *output;
	watchers *loaded;
	breakpoints *set;
	history *known;
	hotplug *arrivals;
	bool lacks_a_cpu; /* One has come online, and sends nothing. */
	struct shortfall shortfalls[MAX_WATCHES];

	const struct sampler_sink *sink;
	GHashTable *by_id;
	GPtrArray *held;
	struct barrier
		passed; /* Before the rings were last read. Its end is 0 if there was none. */
};

static const struct capture_request *request_at(const watch_source *source, unsigned watch)
{
	return source->capture->requests->pdata[watch];
}

static const struct hit_site *site_at(const watch_source *source, unsigned watch)
{
	return source->capture->tracefs_tables->sites->pdata[watch];
}

static bool add_variable(watch_source *source, unsigned watch, GError **error)
{
	const struct capture_request *request = request_at(source, watch);
	struct binding known = { 0 };
	const expr *address;
	bool is_bound = binding_apply(&known, site_at(source, watch), request->watched.in_kernel,
				      &address, error);
	binding_clear(&known);
	struct watched added = { .name = request->spec->event,
				 .memory = &request->watched,
				 .program = address ? NULL : request->opened->image,
				 .kernel_address = address ? address->number : 0 };
	g_array_append_val(source->variables, added);
	struct event *shown = request->events->pdata[0];
	g_free(shown->name);
	shown->name = text_printable(added.name);
	return is_bound;
}

watch_source *watch_source_new(struct capture *capture, GError **error)
{
	watch_source *source = g_new(watch_source, 1);
	*source = (watch_source){ .capture = capture,
				  .variables = g_array_new(FALSE, FALSE, sizeof(struct watched)),
				  .known = history_new(),
				  .held = g_ptr_array_new_with_free_func(g_free) };
	for (guint i = 0; i < capture->requests->len; i++) {
		if (!add_variable(source, i, error)) {
			watch_source_free(source);
			return NULL;
		}
	}
	source->output = event_new("", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
	source->output->is_cpu_wide = true;
	capture_hide_event(capture, source->output, site_at(source, 0)->table);
	if (capture->requests->len > 1) {
		g_free(source->output->name);
		source->output->name = g_strdup("the variables");
	}
	g_ptr_array_add(capture->events, source->output);
	return source;
}

void watch_source_free(watch_source *source)
{
	if (!source)
		return;
	breakpoints_free(source->set);
	g_clear_pointer(&source->arrivals, hotplug_free);
	watchers_free(source->loaded);
	history_free(source->known);
	g_ptr_array_unref(source->held);
	g_array_unref(source->variables);
	g_free(source);
}

/* The kernel reads an event that is on by interrupting its CPU, which no trap lets in. */
static void interrupt_cpus(void *context)
{
	const struct event *output = ((const watch_source *)context)->output;
	uint64_t words[EVENT_READ_WORDS];
	for (guint i = 0; i < output->descriptors->len; i++)
		event_read(output, i, words);
}

static void switch_programs(void *context, bool is_on)
{
	const watch_source *source = context;
	watchers_switch(source->loaded, is_on);
	if (is_on)
		breakpoints_read_starts(source->set, interrupt_cpus, context);
}

bool watch_source_attach(watch_source *source, struct session *session, GError **error)
{
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct watcher_request));
	for (guint i = 0; i < source->variables->len; i++) {
		struct watcher_request one = { request_at(source, i)->watched.length,
					       hit_site_is_user(site_at(source, i)),
					       site_at(source, i)->table->cgroup };
		g_array_append_val(requests, one);
	}
	source->arrivals = hotplug_new(session->covered_cpus);
	source->loaded = watchers_new(session, requests, source->output, error);
	if (source->loaded)
		source->set = breakpoints_new(source->variables, source->loaded, session, error);
	if (!source->set)
		return false;
	session->on_switch = switch_programs;
	session->switch_context = source;
	return true;
}

static const struct event *find_event(const watch_source *source,
				      const struct perf_event_header *record)
{
	const GPtrArray *events = source->capture->events;
	const struct event *tracker = events->pdata[events->len - 1];
	uint64_t id = sample_peek_id(&tracker->attr, record);
	const struct event *event = g_hash_table_lookup(source->by_id, &id);
	return event ? event : tracker;
}

static void hold(watch_source *source, const struct perf_event_header *record)
{
	struct sample sample;
	if (!sample_decode(&find_event(source, record)->attr, record, &sample))
		return;
	struct held *added = g_malloc(sizeof(*added) + record->size);
	*added = (struct held){ sample.time, sample.raw.size >= sizeof(struct write_record) };
	memcpy(added->record, record, record->size);
	if (added->is_write) {
		added->write = (struct seen_write){ .pid = sample.pid,
						    .tid = sample.tid,
						    .cpu = sample.cpu };
		memcpy(&added->write.record, sample.raw.data, sizeof(added->write.record));
		added->time = added->write.record.time;
	}
	g_ptr_array_add(source->held, added);
}

static bool take_records(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	for (size_t offset = 0; offset < records.size;) {
		const struct perf_event_header *record = (const void *)(records.data + offset);
		offset += record->size;
		hold(context, record);
	}
	return true;
}

static void write_sample(watch_source *source, const struct held *one)
{
	struct seen_write write = one->write;
	unsigned watch = write.record.watch;
	const struct watched_memory *memory = &request_at(source, watch)->watched;
	if (!write.record.is_in_target)
		return;
	if (watched_memory_has_neighbours(memory)) {
		if (write.verdict == WRITE_KNOWN &&
		    !((write.old ^ write.record.bytes) & memory->own_bits))
			return;
		/* It may have been a write to a neighbour. */
		write.verdict = write.verdict == WRITE_KNOWN ? WRITE_KNOWN : WRITE_RACED;
	}
	struct sample sample;
	sample_decode(&source->output->attr, (const void *)one->record, &sample);
	sample.time = one->time;
	sample.ip -= !write.record.is_repeating;
	struct write_values values;
	struct hit_row row = { .site = site_at(source, watch), .values = values.slots };
	write_values_read(&values, row.site, &write);
	struct shortfall *missing = &source->shortfalls[watch];
	if (hit_writer_passes(source->capture->writer, &row)) {
		missing->raced += one->write.verdict == WRITE_RACED;
		hit_writer_write(source->capture->writer, &row, sample);
	} else {
		missing->untested += write_values_lack_tested(&values, row.site);
	}
}

static void release(watch_source *source, const struct held *one)
{
	const struct perf_event_header *record = (const void *)one->record;
	if (one->is_write)
		write_sample(source, one);
	else
		capture_pass_on(find_event(source, record), record,
				hit_writer_records(source->capture->writer));
}

static int compare_held(const void *left, const void *right)
{
	const struct held *one = *(void *const *)left, *other = *(void *const *)right;
	return (one->time > other->time) - (one->time < other->time);
}

static GPtrArray *list_pending(const watch_source *source)
{
	GPtrArray *pending = g_ptr_array_new();
	for (guint i = 0; i < source->held->len; i++) {
		struct held *one = source->held->pdata[i];
		if (one->is_write && !one->write.verdict)
			g_ptr_array_add(pending, &one->write);
	}
	return pending;
}

static void check_unseen(watch_source *source)
{
	struct pollfd news = { hotplug_descriptor(source->arrivals), POLLIN };
	g_autoptr(GArray) arrived =
		poll(&news, 1, 0) > 0 ? hotplug_take_arrivals(source->arrivals) : NULL;
	source->lacks_a_cpu |= arrived && arrived->len;
	for (guint i = 0; i < source->variables->len; i++) {
		if (source->lacks_a_cpu)
			history_doubt(source->known, i, UINT64_MAX);
		uint64_t skipped = breakpoints_count_skipped(source->set, i);
		if (skipped <= source->shortfalls[i].skipped)
			continue;
		source->shortfalls[i].skipped = skipped;
		history_doubt(source->known, i, watch_time_now());
	}
}

static bool end_round(void *context, bool is_last, GError **error)
{
	watch_source *source = context;
	const struct sampler_sink *sink = source->sink;
	g_ptr_array_sort(source->held, compare_held);
	g_autoptr(GPtrArray) pending = list_pending(source);
	if (is_last) {
		check_unseen(source);
		source->passed = (struct barrier){ UINT64_MAX, UINT64_MAX };
	}
	history_judge(source->known, pending, source->passed);
	guint done = 0;
	for (; done < source->held->len; done++) {
		const struct held *one = source->held->pdata[done];
		if (one->is_write && !one->write.verdict)
			break;
		release(source, one);
	}
	g_ptr_array_remove_range(source->held, 0, done);

	source->passed = (struct barrier){ 0 };
	if (source->held->len) {
		source->passed.start = watch_time_now();
		interrupt_cpus(source);
		source->passed.end = watch_time_now();
		check_unseen(source);
	}
	GByteArray *out = hit_writer_records(source->capture->writer);
	bool is_well = !out->len ||
		       sink->records(sink->context, (struct bytes){ out->data, out->len }, error);
	g_byte_array_set_size(out, 0);
	return is_well && sink->round(sink->context, is_last, error);
}

static void announce(void *context)
{
	const struct sampler_sink *sink = ((const watch_source *)context)->sink;
	if (sink->started)
		sink->started(sink->context);
}

static void add_count(GString *doubt, uint64_t count, const char *rest)
{
	if (count)
		g_string_append_printf(doubt, "%s %" PRIu64 " write%s %s",
				       doubt->len ? " It also had" : "had", count,
				       text_plural(count), rest);
}

static void set_doubt(const watch_source *source, unsigned watch)
{
	const struct capture_request *request = request_at(source, watch);
	const struct shortfall *missing = &source->shortfalls[watch];
	g_autoptr(GString) doubt = g_string_new(NULL);
	add_count(doubt, missing->raced,
		  "that may have raced with another CPU's, and so have only a later value.");
	add_count(doubt, missing->untested, "whose values the filter could not test.");
	add_count(doubt, missing->skipped,
		  "that went unseen, in any task, as another probe or BPF program was running.");
	if (source->lacks_a_cpu)
		g_string_append_printf(
			doubt, "%slacks the writes of a CPU that came online during the run.",
			doubt->len ? " It " : "");
	const char *subject = doubt->len ? " It " : "";
	if (target_is_program(request->opened) && breakpoints_count_failures(source->set))
		g_string_append_printf(
			doubt,
			"%smay lack the writes of a process that loaded its file during the run: a "
			"debugger held that, or no breakpoint was free.",
			subject);
	else if (!breakpoints_were_set(source->set, watch))
		g_string_append_printf(doubt, "%swas never in memory, as nothing loaded %s.",
				       subject, request->opened->image->path);
	if (doubt->len)
		event_set_doubt(request->events->pdata[0], "%s", doubt->str);
}

bool watch_source_stream(watch_source *source, struct sampler *sampler,
			 const struct sampler_sink *sink, GError **error)
{
	g_autoptr(GHashTable) by_id = event_array_index(source->capture->events);
	source->by_id = by_id;
	source->sink = sink;
	struct sampler_sink translating = { .records = take_records,
					    .round = end_round,
					    .is_satisfied = sink->is_satisfied,
					    .context = source,
					    .started = announce,
					    .wants_every_round = true };
	bool is_well = sampler_run(sampler, &translating, error);
	for (guint i = 0; i < source->variables->len; i++)
		set_doubt(source, i);
	return is_well;
}
