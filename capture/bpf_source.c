#include "capture/bpf_source.h"

#include "bpf/sites.h"
#include "capture/hidden.h"
#include "capture/hit_writer.h"
#include "tracefs/check.h"

struct bpf_source {
	struct capture *capture;
	struct binding known;
	GPtrArray *attachments;
	struct event *output; /* NULL unless hits are sampled. */
	programs *loaded;
	struct datum values[MAX_TABLE_SLOTS];
};

/* The events take no samples. Opening them puts uprobes into the target, and nowhere else. */
static bool add_probes(bpf_source *source, GError **error)
{
	struct capture *capture = source->capture;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	g_autoptr(GPtrArray) own = g_ptr_array_new();
	for (guint i = 0; i < source->attachments->len; i++) {
		struct attachment *attached = source->attachments->pdata[i];
		attached->event = attachment_site(attached, 0)->tracepoint;
		for (guint k = 0; !attached->event && k < attached->sites->len; k++) {
			probe_def *def = probe_def_copy(attachment_site(attached, k)->planned->def);
			g_free(def->group);
			g_free(def->event);
			def->group = g_strdup_printf("bpf%u", i);
			def->event = g_strdup("bpf");
			def->may_lack_copies = false;
			if (def->kind == PROBE_KERNEL && def->is_return)
				def->max_active = PROBE_MOST_ACTIVE;
			g_ptr_array_add(defs, def);
		}
		if (!attached->event)
			g_ptr_array_add(own, attached);
	}
	guint first = capture->events->len;
	if (defs->len && !temporary_probes_add(capture->probes, defs, capture->events, error))
		return false;
	for (guint i = 0; i < own->len; i++) {
		struct attachment *attached = own->pdata[i];
		struct event *event = capture->events->pdata[first + i];
		attached->event = event;
		event->runs_last = attached->runs_last;
		event->is_helper = capture->purpose == CAPTURE_SAMPLES;
		capture_hide_event(capture, event, attachment_site(attached, 0)->table);
	}
	return true;
}

static void add_output(bpf_source *source)
{
	const GPtrArray *tables = source->capture->bpf_tables->tables;
	struct event *output = event_new("", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
	output->is_cpu_wide = true;
	capture_hide_event(source->capture, output, tables->pdata[0]);
	if (tables->len > 1) {
		g_free(output->name);
		output->name = g_strdup("the probes");
	}
	g_ptr_array_add(source->capture->events, output);
	source->output = output;
}

static uint64_t read_count(const void *context, unsigned counter, int cpu)
{
	const bpf_source *source = context;
	return source->loaded ? programs_read_count(source->loaded, counter, cpu) : 0;
}

static void lend_counters(const bpf_source *source)
{
	const GArray *all = source->capture->table_events;
	for (guint i = 0; i < all->len; i++) {
		const struct table_events *shown = &g_array_index(all, struct table_events, i);
		struct event *both[] = { shown->event, shown->tail_event };
		for (size_t k = 0; k < G_N_ELEMENTS(both); k++)
			if (both[k])
				both[k]->counter =
					(struct event_counter){ read_count, source,
								counter_of(shown->table, k) };
	}
}

bpf_source *bpf_source_new(struct capture *capture, GError **error)
{
	bpf_source *source = g_new0(bpf_source, 1);
	source->capture = capture;
	source->attachments = attachments_new(capture->bpf_tables, &source->known, error);
	if (!source->attachments || !add_probes(source, error)) {
		bpf_source_free(source);
		return NULL;
	}
	if (capture->purpose == CAPTURE_SAMPLES)
		add_output(source);
	else if (capture->purpose == CAPTURE_COUNTS)
		lend_counters(source);
	return source;
}

void bpf_source_free(bpf_source *source)
{
	if (!source)
		return;
	bpf_source_detach(source);
	g_clear_pointer(&source->attachments, g_ptr_array_unref);
	binding_clear(&source->known);
	g_free(source);
}

bool bpf_source_attach(bpf_source *source, struct session *session, GError **error)
{
	static const enum sink sinks[] = { [CAPTURE_COUNTS] = SINK_COUNT,
					   [CAPTURE_SAMPLES] = SINK_OUTPUT,
					   [CAPTURE_TALLIES] = SINK_TALLY };
	const struct capture *capture = source->capture;
	struct program_request request = {
		.tables = capture->bpf_tables,
		.attachments = source->attachments,
		.known = &source->known,
		.sink = sinks[capture->purpose],
		.output = source->output,
		.aggregation = capture->purpose == CAPTURE_TALLIES ? &capture->aggregation : NULL,
		.filter = capture->user_filter,
	};
	source->loaded = programs_new(session, &request, error);
	return source->loaded;
}

void bpf_source_detach(bpf_source *source)
{
	g_clear_pointer(&source->loaded, programs_free);
}

programs *bpf_source_programs(const bpf_source *source)
{
	return source->loaded;
}

const struct event *bpf_source_output(const bpf_source *source)
{
	return source->output;
}

static const struct hit_site *site_at(const bpf_source *source, uint32_t index)
{
	const GPtrArray *sites = source->capture->bpf_tables->sites;
	return index < sites->len ? sites->pdata[index] : NULL;
}

static void read_slots(bpf_source *source, const struct hit_table *table, struct bytes raw)
{
	const uint8_t *next = raw.data + sizeof(struct hit_record);
	struct datum *value = source->values;
	for (guint i = 0; i < table->fields->len; i++) {
		const struct field *read = hit_table_field(table, i);
		for (unsigned k = 0; k < field_elements(read);
		     k++, value++, next += sizeof(struct slot)) {
			struct slot slot;
			memcpy(&slot, next, sizeof(slot));
			*value = (struct datum){ &read->type, slot.state, slot.number };
			if (slot.size && slot.offset + slot.size - 1 <= raw.size)
				value->text =
					(struct bytes){ raw.data + slot.offset, slot.size - 1U };
		}
	}
}

/* Without an entry, only the place that a kernel's return probe was set at tells its function. */
static uint64_t find_function(bpf_source *source, const struct hit_site *site)
{
	uint64_t ip = 0;
	if (!site->planned->def->is_return || hit_site_is_user(site) ||
	    !binding_find_ip(&source->known, site, &ip, NULL))
		return 0;
	return ip - (hit_site_arch(site) != &arch_arm64);
}

/* The record says when and where the hit was, which for one that has waited is before the sample.
 */
static void take_record(bpf_source *source, struct bytes raw, struct sample sample, bool is_tested)
{
	struct hit_record record = { .site = UINT32_MAX };
	if (raw.size >= sizeof(record))
		memcpy(&record, raw.data, sizeof(record));
	const struct hit_site *site = site_at(source, record.site);
	if (!site || raw.size < sizeof(record) + site->table->slot_count * sizeof(struct slot))
		return;
	read_slots(source, site->table, raw);
	struct hit_row row = { .site = site,
			       .entry =
				       record.has_entry ? site_at(source, record.entry_site) : NULL,
			       .entry_time = record.entry_time,
			       .entry_ip = record.entry_ip,
			       .function = record.has_entry ? 0 : find_function(source, site),
			       .owner = record.owner,
			       .frame = record.frame,
			       .values = source->values };
	sample.time = record.time;
	sample.ip = record.ip;
	sample.cpu = (int32_t)record.cpu;
	if (!sample.id) {
		sample.pid = (int32_t)record.pid;
		sample.tid = (int32_t)record.tid;
		sample.misc =
			hit_site_is_user(site) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	}
	if (is_tested || hit_writer_passes(source->capture->writer, &row))
		hit_writer_write(source->capture->writer, &row, sample);
}

void bpf_source_take(bpf_source *source, const struct sample *sample)
{
	take_record(source, sample->raw, *sample, true);
}

static void take_spilled(void *source, struct bytes record)
{
	take_record(source, record, (struct sample){ 0 }, true);
}

static void take_waiting(void *source, struct bytes record)
{
	take_record(source, record, (struct sample){ 0 }, false);
}

void bpf_source_take_rest(bpf_source *source, bool is_last)
{
	programs_drain_spill(source->loaded, take_spilled, source);
	/* A user's filter has not seen them, so they are only counted then. */
	if (is_last && !source->capture->user_filter)
		programs_drain_waiting(source->loaded, take_waiting, source);
}
