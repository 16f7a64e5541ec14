#include "capture/bpf_source.h"

#include "base/error.h"
#include "bpf/sites.h"
#include "capture/hidden.h"
#include "capture/hit_writer.h"
#include "capture/many_probes.h"
#include "tracefs/check.h"

enum {
	/* The kernel sets memory aside for each call that a return probe can follow at one time. */
	MAX_FOLLOWED_CALLS = 1 << 18,
	MIN_CALLS_FOR_CPU = 4,
};

struct bpf_source {
	struct capture *capture;
	struct binding known;
	GPtrArray *attachments;
	struct event *output; /* NULL unless hits are sampled. */
	programs *loaded;
	GArray *armed;	      /* See many_probes_arm(). */
	guint refused_events; /* How many sites the kernel has refused in tracefs. */
	bool has_told_refusals;
	struct datum values[MAX_TABLE_SLOTS];
};

static unsigned choose_max_active(const hit_tables *tables)
{
	unsigned share = MAX(MAX_FOLLOWED_CALLS / tables->sites->len,
			     MIN_CALLS_FOR_CPU * g_get_num_processors());
	return MIN(share, PROBE_MOST_ACTIVE);
}

/* The kernel takes far longer to look a name up than to add a probe, so many go by address. */
static probe_def *define_site(bpf_source *source, const struct hit_site *site, guint event,
			      GError **error)
{
	const hit_tables *tables = source->capture->bpf_tables;
	g_autoptr(probe_def) def = probe_def_copy(site->planned->def);
	g_free(def->group);
	g_free(def->event);
	def->group = g_strdup_printf("bpf%u", event);
	def->event = g_strdup("bpf");
	def->may_lack_copies = false;
	def->is_optional = def->kind == PROBE_KERNEL && hit_site_is_matched(site);
	if (def->kind == PROBE_KERNEL && def->is_return)
		def->max_active = choose_max_active(tables);
	if (def->kind == PROBE_USER || tables->sites->len <= FEW_SITES)
		return g_steal_pointer(&def);
	/* The kernel takes all of an event's addresses for one place, unless their arguments
	 * differ. */
	g_autofree char *number = g_strdup_printf("\\%u", site->index);
	g_array_set_size(def->arguments, 0);
	probe_def_add_argument(def, "site", number, "u32");
	g_clear_pointer(&def->place.module, g_free);
	g_clear_pointer(&def->place.symbol, g_free);
	if (!binding_find_address(&source->known, site, &def->place.offset, error))
		return NULL;
	def->place.offset += site->shift;
	return g_steal_pointer(&def);
}

/* The events take no samples. Opening them puts uprobes into the target, and nowhere else. */
static void adopt_event(const bpf_source *source, struct event *event)
{
	struct capture *capture = source->capture;
	guint64 index = g_ascii_strtoull(event->tracepoint.group + strlen("bpf"), NULL, 10);
	struct attachment *attached = source->attachments->pdata[index];
	const struct hit_site *first = attachment_site(attached, 0);
	attached->event = event;
	event->runs_last = attached->runs_last;
	event->is_helper = capture->purpose == CAPTURE_SAMPLES;
	capture_hide_event(capture, event, first->table);
	if (hit_site_is_matched(first) &&
	    first->table != attachment_site(attached, attached->sites->len - 1)->table) {
		g_free(event->name);
		event->name = probe_point_format(&first->spec->point);
	}
}

static bool add_probes(bpf_source *source, GError **error)
{
	struct capture *capture = source->capture;
	g_autoptr(GPtrArray) defs = probe_def_array_new();
	g_autoptr(GPtrArray) sites = g_ptr_array_new();
	for (guint i = 0; i < source->attachments->len; i++) {
		struct attachment *attached = source->attachments->pdata[i];
		attached->event = attachment_site(attached, 0)->tracepoint;
		if (attached->event || attached->way != ATTACH_EVENT)
			continue;
		for (guint k = 0; k < attached->sites->len; k++) {
			probe_def *def =
				define_site(source, attachment_site(attached, k), i, error);
			if (!def)
				return false;
			g_ptr_array_add(defs, def);
			g_ptr_array_add(sites, attached->sites->pdata[k]);
		}
	}
	guint first = capture->events->len;
	g_autofree bool *skipped = g_new0(bool, defs->len + 1);
	if (defs->len &&
	    !temporary_probes_add_or_skip(capture->probes, defs, skipped, capture->events, error))
		return false;
	for (guint i = first; i < capture->events->len; i++)
		adopt_event(source, capture->events->pdata[i]);
	g_autoptr(GPtrArray) refused = g_ptr_array_new();
	for (guint i = 0; i < sites->len; i++)
		if (skipped[i])
			g_ptr_array_add(refused, sites->pdata[i]);
	many_probes_report_refused(capture, refused);
	source->refused_events = refused->len;
	return true;
}

/*
 * A user's filter can be called only from a program on an event. From a link to its functions,
 * some kernels unwind a stack that lacks frames.
 */
static struct link_choice choose_links(const struct capture *capture)
{
	bool may_link = !capture->user_filter;
	return (struct link_choice){
		.in_kernel = may_link && !capture->has_stacks &&
			     !tables_have_stack_keys(capture->bpf_tables),
		.in_programs = may_link && session_target_is_cpus(&capture->target),
	};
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

/* The events of one pattern run for the same time, and thousands are slow to open and to inherit.
 */
static void share_clocks(const struct capture *capture)
{
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		const GPtrArray *events = request->events;
		bool has_many = request->backend == &bpf_backend && events->len > FEW_SITES;
		for (guint k = 1; has_many && k < events->len; k++) {
			struct event *event = events->pdata[k];
			event->is_virtual = true;
			event->counter.clock = events->pdata[0];
		}
	}
}

bpf_source *bpf_source_new(struct capture *capture, GError **error)
{
	bpf_source *source = g_new0(bpf_source, 1);
	source->capture = capture;
	source->armed = g_array_new(FALSE, FALSE, sizeof(int));
	source->attachments =
		attachments_new(capture->bpf_tables, choose_links(capture), &source->known, error);
	if (!source->attachments || !many_probes_announce(capture, source->attachments, error) ||
	    !add_probes(source, error) ||
	    !many_probes_arm(source->attachments, source->armed, error)) {
		bpf_source_free(source);
		return NULL;
	}
	if (capture->purpose == CAPTURE_SAMPLES)
		add_output(source);
	if (capture->purpose == CAPTURE_COUNTS) {
		lend_counters(source);
		share_clocks(capture);
	}
	return source;
}

void bpf_source_free(bpf_source *source)
{
	if (!source)
		return;
	bpf_source_detach(source);
	many_probes_disarm(source->armed);
	g_array_unref(source->armed);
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
	g_autoptr(GPtrArray) refused = g_ptr_array_new();
	struct program_request request = {
		.tables = capture->bpf_tables,
		.attachments = source->attachments,
		.known = &source->known,
		.sink = sinks[capture->purpose],
		.output = source->output,
		.aggregation = capture->purpose == CAPTURE_TALLIES ? &capture->aggregation : NULL,
		.filter = capture->user_filter,
		.refused = refused,
	};
	source->loaded = programs_new(session, &request, error);
	if (source->loaded && !source->has_told_refusals)
		many_probes_report_refused(capture, refused);
	source->has_told_refusals = true;
	if (source->loaded &&
	    source->refused_events + refused->len == capture->bpf_tables->sites->len) {
		bpf_source_detach(source);
		error_set(error, ERROR_REFUSED, "the kernel refused every site");
	}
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
			       .place = record.place,
			       .is_rejected = record.call_state == CALL_IGNORED,
			       .values = source->values };
	sample.time = record.time ? record.time : sample.time;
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
