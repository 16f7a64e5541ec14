#include "bpf/configure.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "bpf/follow.h"
#include "bpf/kernel_offsets.h"

enum {
	MAX_BUCKETS = 4096, /* Of one key. */
	MAX_CALLS = 16384,
	MAX_WAITING = 256,
	MAX_EXECS = 4096,
	MAX_TEXT_BYTES_OF_HIT = 16384,
	/* Calls with strings are large, so fewer of them fit; but never fewer than MIN_CALLS. */
	CALLS_BYTES = 16 << 20,
	MIN_CALLS = 1024,
	LRU_ENTRIES_PER_CPU = 128, /* Each CPU holds back this many free ones. */
	/* For threads that are preempted in a uprobe's program, and that sleep in one. */
	SPARE_HITS = 256,
	SPARE_TOUCHES = 64,
	COUNTERS_PER_LINE = 8,
	SPILL_BYTES = 256 << 10,
	ROOMY_SPILL_BYTES = 8 << 20,
};

static struct bpf_map *find_map(const struct bpf_object *object, const char *name)
{
	return bpf_object__find_map_by_name(object, name);
}

static void set_entries(const struct bpf_object *object, const char *map, unsigned entries)
{
	bpf_map__set_max_entries(find_map(object, map), MAX(entries, 1));
}

/* An LRU map is costly to make, even a small one. */
static void set_lru_entries(const struct bpf_object *object, const char *map, unsigned entries)
{
	bpf_map__set_type(find_map(object, map),
			  entries ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH);
	set_entries(object, map,
		    entries ? entries + (unsigned)libbpf_num_possible_cpus() * LRU_ENTRIES_PER_CPU
			    : 0);
}

static bool reads_user_memory(const struct attachment *attached)
{
	for (guint i = 0; i < attached->sites->len; i++) {
		const struct hit_site *site = attachment_site(attached, i);
		for (guint k = 0; hit_site_is_user(site) && k < site->reads->len; k++) {
			const struct slot_read *read = hit_site_read(site, k);
			if (read->value && (slot_kind_is_user_text(read->kind) ||
					    expr_has(read->value, EXPR_LOAD)))
				return true;
		}
	}
	return false;
}

struct program_names attachment_programs(const struct attachment *attached)
{
	static const struct program_names by_way[] = {
		[ATTACH_EVENT] = { "on_probe", "page_in" },
		[ATTACH_ENTRIES] = { "on_entry" },
		[ATTACH_RETURNS] = { "on_return" },
		[ATTACH_CALLS] = { "on_call" },
		[ATTACH_PROGRAM] = { "on_place", "page_in_at_place" },
	};
	struct program_names names = by_way[attached->way];
	if (attachment_site(attached, 0)->tracepoint)
		names.main = "on_tracepoint";
	if (!reads_user_memory(attached))
		names.before = NULL;
	return names;
}

static void set_up_attachment(struct bpf_object *object, struct program_settings *settings,
			      const struct attachment *attached, const compiled_sites *compiled)
{
	struct program_names names = attachment_programs(attached);
	library_use_program(object, names.main);
	if (names.before)
		library_use_program(object, names.before);
	settings->has_shared_returns |= (attached->cookie & COOKIE_BY_FUNCTION) != 0;
	bool has_entries = attached->way == ATTACH_ENTRIES || attached->way == ATTACH_CALLS;
	for (guint i = 0; has_entries && i < attached->addresses->len; i++)
		g_array_index(compiled->sites, struct site_settings,
			      attachment_site(attached, i)->index)
			.ip = g_array_index(attached->functions, __u64, i) + 1;
}

static unsigned count_text_bytes(const struct hit_site *site, struct program_settings *settings)
{
	unsigned bytes = 0;
	for (guint i = 0; i < site->reads->len; i++) {
		const struct slot_read *read = hit_site_read(site, i);
		bytes += slot_kind_is_text(read->kind) ? (read->limit & MAX_TEXT_BYTES) + 1 : 0;
		settings->has_paths |= read->kind == SLOT_PATH || read->kind == SLOT_DENTRY;
	}
	return bytes;
}

static __u32 size_of_record(const struct hit_table *table, unsigned text_bytes)
{
	return (__u32)(sizeof(struct hit_record) + table->slot_count * sizeof(struct slot) +
		       MIN(text_bytes, MAX_TEXT_BYTES_OF_HIT));
}

static void measure_table(const struct hit_table *table, struct program_settings *settings)
{
	unsigned texts[2] = { 0 }; /* The most at a site that is no end, and at one that is. */
	bool waits = false;
	for (guint i = 0; i < table->sites->len; i++) {
		const struct hit_site *site = table->sites->pdata[i];
		unsigned bytes = count_text_bytes(site, settings);
		texts[site->role == HIT_END] = MAX(texts[site->role == HIT_END], bytes);
		waits |= site->role == HIT_BEGIN || site->may_retry;
		settings->has_steps |= site->planned->step != CALL_NO_STEP;
		settings->has_entry_values |= site->needs_entry_registers;
		settings->has_retries |= site->may_retry;
		settings->has_shifts |= site->shift != 0;
		settings->watches_execs |= site->may_retry || (site->role == HIT_BEGIN && bytes &&
							       !hit_site_is_user(site));
		if (hit_site_is_user(site))
			settings->touch_count = SPARE_TOUCHES;
	}
	settings->has_pairs |= table->is_paired;
	settings->has_graph |= table->graph_part != GRAPH_NONE;
	if (texts[0] || texts[1])
		settings->string_bytes = MAX_TEXT_BYTES + 1;
	settings->record_bytes =
		MAX(settings->record_bytes, size_of_record(table, texts[0] + texts[1]));
	settings->kept_bytes =
		MAX(settings->kept_bytes, size_of_record(table, waits ? texts[0] : 0));
	/* More text than that shares all the room there is. */
	if (waits && texts[0] > MAX_TEXT_BYTES_OF_HIT)
		settings->kept_bytes = UINT32_MAX;
}

static void size_hits(const struct bpf_object *object, struct program_settings *settings)
{
	settings->kept_bytes = MIN(settings->kept_bytes, settings->record_bytes);
	unsigned own = (unsigned)libbpf_num_possible_cpus() * HITS_PER_CPU;
	settings->hit_count = own + (settings->touch_count ? SPARE_HITS : 0);
	settings->touch_count += settings->touch_count ? own : 0;
	set_entries(object, "hits", settings->hit_count + settings->touch_count);
	size_t bytes = offsetof(struct hit_scratch, record) + settings->record_bytes +
		       MAX(settings->string_bytes, sizeof(__u64));
	bpf_map__set_value_size(find_map(object, "hits"),
				(__u32)MAX(bytes, sizeof(struct hit_scratch)));
}

/* Calls that never end must not fill the map of a trace that goes on for days. */
static void size_calls(const struct bpf_object *object, const struct program_settings *settings)
{
	unsigned calls = CLAMP(CALLS_BYTES / settings->kept_bytes, MIN_CALLS, MAX_CALLS);
	if (settings->sink == SINK_TALLY)
		set_entries(object, "calls", settings->has_pairs ? calls : 0);
	else
		set_lru_entries(object, "calls", settings->has_pairs ? calls : 0);
	bpf_map__set_value_size(find_map(object, "calls"), settings->kept_bytes);
	bpf_map__set_value_size(find_map(object, "waiting"), settings->kept_bytes);
	set_entries(object, "waiting", settings->has_retries ? MAX_WAITING : 0);
	set_entries(object, "phases", settings->has_steps ? MAX_CALLS : 0);
	set_lru_entries(object, "entry_registers", settings->has_entry_values ? MAX_CALLS : 0);
	set_lru_entries(object, "trees", settings->has_graph ? MAX_CALLS : 0);
	set_lru_entries(object, "execs", settings->watches_execs ? MAX_EXECS : 0);
}

unsigned configure_max_tallies(const struct program_request *request)
{
	const struct aggregation *wanted = request->aggregation;
	if (!wanted || wanted->max_entries)
		return wanted ? wanted->max_entries : 0;
	return wanted->key_count
		       ? DEFAULT_MAX_TALLIES
		       : MIN(DEFAULT_MAX_TALLIES, request->tables->tables->len * MAX_BUCKETS);
}

static void size_tallies(const struct bpf_object *object, struct program_settings *settings,
			 const struct program_request *request)
{
	unsigned entries = configure_max_tallies(request);
	aggregation_lay_out(request->aggregation, request->tables, settings);
	__u32 key_bytes = settings->key_bytes - settings->key_gap.size;
	bpf_map__set_key_size(find_map(object, "tallies_even"), key_bytes);
	bpf_map__set_key_size(find_map(object, "tallies_odd"), key_bytes);
	set_entries(object, "tallies_even", entries);
	set_entries(object, "tallies_odd", settings->has_intervals ? entries : 0);
	settings->has_stack_keys = tables_have_stack_keys(request->tables);
	if (settings->has_stack_keys)
		set_entries(object, "stacks", entries / ENTRIES_PER_STACK);
}

static void size_sink(const struct bpf_object *object, struct program_settings *settings,
		      const struct program_request *request)
{
	unsigned cpus = (unsigned)libbpf_num_possible_cpus();
	settings->sink = request->sink;
	if (request->sink == SINK_TALLY) {
		size_tallies(object, settings, request);
	} else if (request->sink == SINK_COUNT) {
		unsigned lines = request->tables->tables->len * 2 / COUNTERS_PER_LINE + 1;
		settings->counters_per_cpu = lines * COUNTERS_PER_LINE;
		set_entries(object, "counts", settings->counters_per_cpu * cpus);
	} else {
		set_entries(object, "outputs", cpus);
		set_entries(object, "spill",
			    request->output->descriptors->len < cpus ? ROOMY_SPILL_BYTES
								     : SPILL_BYTES);
	}
}

static bool share_filter_map(const struct bpf_object *object, struct program_settings *settings,
			     const user_filter *filter, GError **error)
{
	settings->has_user_filter = true;
	settings->user_argument_count = (__u8)user_filter_arguments(filter)->len;
	set_entries(object, "kp_hits", KP_HITS_MOST);
	int hits = user_filter_map_fd(filter, "kp_hits");
	return hits < 0 || !bpf_map__reuse_fd(find_map(object, "kp_hits"), hits) ||
	       error_set_errno(error, errno, "cannot share the filter's map");
}

static bool set_cgroup(const struct hit_table *table, struct program_settings *settings,
		       const compiled_sites *compiled, GError **error)
{
	__u64 id = 0;
	if (table->cgroup && !follow_configure_cgroup(settings, table->cgroup, &id, error))
		return false;
	for (guint i = 0; i < table->sites->len; i++)
		g_array_index(compiled->sites, struct site_settings,
			      ((const struct hit_site *)table->sites->pdata[i])->index)
			.cgroup = id;
	return true;
}

static bool has_kernel_sites(const hit_tables *tables)
{
	for (guint i = 0; i < tables->sites->len; i++)
		if (!hit_site_is_user(tables->sites->pdata[i]))
			return true;
	return false;
}

bool programs_configure(struct bpf_object *object, struct program_settings *settings,
			const struct program_request *request, compiled_sites *compiled,
			GError **error)
{
	const GPtrArray *tables = request->tables->tables;
	for (guint i = 0; i < tables->len; i++) {
		measure_table(tables->pdata[i], settings);
		if (!set_cgroup(tables->pdata[i], settings, compiled, error))
			return false;
	}
	unsigned places = 0;
	for (guint i = 0; i < request->attachments->len; i++)
		places += ((const struct attachment *)request->attachments->pdata[i])->keys->len;
	if (settings->has_graph && has_kernel_sites(request->tables) &&
	    !binding_find_preempt_count(request->known, &settings->preempt_count, error))
		return false;
	if (settings->has_paths && !kernel_offsets_for_paths(&settings->paths, error))
		return false;
	for (guint i = 0; i < compiled->sites->len; i++)
		settings->has_long_code |=
			g_array_index(compiled->sites, struct site_settings, i).fields_code[1] != 0;
	settings->inputs = request->known->inputs;
	settings->registers = request->known->registers | UINT64_C(1) << REGISTER_IP;
	settings->work = compiled->work;
	settings->has_string_tests = compiled->string_tests->len > 0;
	set_entries(object, "sites", compiled->sites->len);
	set_entries(object, "site_places", places);
	set_entries(object, "string_tests", compiled->string_tests->len);
	set_entries(object, "glob_elements", compiled->glob_elements->len);
	size_hits(object, settings);
	size_sink(object, settings, request);
	size_calls(object, settings);
	for (guint i = 0; i < request->attachments->len; i++)
		set_up_attachment(object, settings, request->attachments->pdata[i], compiled);
	return !request->filter || share_filter_map(object, settings, request->filter, error);
}
