#include "bpf/programs.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "bpf/follow.h"
#include "bpf/kernel_offsets.h"

enum {
	BUCKETS_MOST = 4096, /* Of one key. */
	CALLS_MOST = 16384,
	ENTRIES_PER_STACK = 4,
	PROGRAMS_PER_PROBE = 4,
	WRITER_WAIT_US = 100,
	WRITER_WAITS_MOST = 10000,
};

struct programs {
	struct bpf_object *object;
	struct program_settings *settings;
	struct run_state *state;
	unsigned most_tallies;
	bool has_intervals;
	GPtrArray *links;    /* struct bpf_link */
	GPtrArray *leading;  /* The struct bpf_program that some probe runs first. */
	GArray *descriptors; /* Of perf events, and of the links to them. */
	uint64_t reported[MISHAPS];
};

static struct bpf_map *find_map(const programs *loaded, const char *name)
{
	return bpf_object__find_map_by_name(loaded->object, name);
}

static int map_fd(const programs *loaded, const char *name)
{
	return bpf_map__fd(find_map(loaded, name));
}

static void set_entries(programs *loaded, const char *map, unsigned entries)
{
	bpf_map__set_max_entries(find_map(loaded, map), MAX(entries, 1));
}

/* The programs that run at each hit of @probe, in order. Returns how many. */
static unsigned list_programs(const programs *loaded, const struct watched_probe *probe,
			      struct bpf_program *list[PROGRAMS_PER_PROBE])
{
	bool is_user = watched_site(probe, 0)->def->kind == PROBE_USER;
	const char *names[PROGRAMS_PER_PROBE];
	unsigned count = 0;
	if (probe->filter_role == FILTER_FOLLOWS)
		names[count++] = "follow_filter";
	if (watched_probe_runs_filter(probe)) {
		names[count++] = is_user ? "prepare_user" : "prepare_kernel";
		names[count++] = "run_filter";
	}
	if (loaded->settings->aggregates && probe->side == SIDE_BEGIN)
		names[count++] = is_user ? "begin_user" : "begin_kernel";
	else if (loaded->settings->aggregates)
		names[count++] = is_user ? "end_user" : "end_kernel";
	if (watched_probe_has_steps(probe))
		names[count++] = "take_step";
	for (unsigned i = 0; i < count; i++)
		list[i] = bpf_object__find_program_by_name(loaded->object, names[i]);
	return count;
}

static bool open_object(programs *loaded, GError **error)
{
	if (!library_check_available(error))
		return false;
	const struct embedded_file *file = embedded_find(library_files, LIBRARY_PROGRAMS);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kp");
	loaded->object = bpf_object__open_mem(file->data, file->size, &options);
	if (!loaded->object) {
		error_set_errno(error, errno, "cannot read kp's BPF programs");
		library_hint(error);
		return false;
	}
	struct bpf_program *program;
	bpf_object__for_each_program(program, loaded->object)
		bpf_program__set_autoload(program, false);
	size_t size;
	loaded->settings = library_section(loaded->object, ".rodata", &size);
	return true;
}

static void configure_question(programs *loaded, const struct tally_question *question,
			       const GPtrArray *probes)
{
	tally_question_lay_out(question, loaded->settings);
	unsigned most = question->most ? question->most : TALLIES_DEFAULT_MOST;
	if (!question->most && !question->key_count)
		most = MIN(most, probes->len * BUCKETS_MOST);
	loaded->most_tallies = most;
	loaded->has_intervals = question->has_intervals;

	__u32 key_bytes = loaded->settings->key_bytes;
	bpf_map__set_key_size(find_map(loaded, "tallies_even"), key_bytes);
	bpf_map__set_key_size(find_map(loaded, "tallies_odd"), key_bytes);
	set_entries(loaded, "tallies_even", most);
	set_entries(loaded, "tallies_odd", question->has_intervals ? most : 0);
	for (unsigned i = 0; i < question->key_count; i++)
		if (loaded->settings->fields[i].source >= FIELD_STACK)
			set_entries(loaded, "stacks", most / ENTRIES_PER_STACK);
}

static bool configure_filter(programs *loaded, const user_filter *filter, GError **error)
{
	loaded->settings->filter_count = user_filter_arguments(filter)->len;
	set_entries(loaded, "kp_hits", KP_HITS_MOST);
	int hits = user_filter_map_fd(filter, "kp_hits");
	return hits < 0 || !bpf_map__reuse_fd(find_map(loaded, "kp_hits"), hits) ||
	       error_set_errno(error, errno, "cannot share the filter's map");
}

static bool configure_probes(programs *loaded, const GPtrArray *probes, site_tables *tables,
			     GError **error)
{
	struct program_settings *settings = loaded->settings;
	bool is_taken[SIDES] = { false };
	for (guint i = 0; i < probes->len; i++) {
		const struct watched_probe *probe = probes->pdata[i];
		struct probe_settings *own =
			&g_array_index(tables->probes, struct probe_settings, i);
		if (probe->event->cgroup &&
		    !follow_configure_cgroup(settings, own, probe->event->cgroup, error))
			return false;

		struct lone_probe *lone = &settings->lone[probe->side];
		lone->is_set = !is_taken[probe->side] && own->lookup == SITE_SAME;
		lone->probe = *own;
		lone->site = g_array_index(tables->sites, struct site_readings, own->site);
		is_taken[probe->side] = true;
		settings->has_steps |= watched_probe_has_steps(probe);
		settings->shows_steps |= probe->shows_steps;

		struct bpf_program *list[PROGRAMS_PER_PROBE];
		for (unsigned j = list_programs(loaded, probe, list); j--;)
			bpf_program__set_autoload(list[j], true);
	}
	settings->has_pairs = is_taken[SIDE_END];
	settings->has_tests = tables->has_tests;
	set_entries(loaded, "phases", settings->has_steps ? CALLS_MOST : 0);
	set_entries(loaded, "calls", settings->has_pairs ? CALLS_MOST : 0);
	bpf_map__set_value_size(find_map(loaded, "calls"),
				offsetof(struct observation, key) + settings->key_bytes);
	set_entries(loaded, "probes", tables->probes->len);
	set_entries(loaded, "sites", tables->sites->len);
	set_entries(loaded, "site_places", tables->places->len);
	settings->most_loads = tables->most_loads;
	settings->needs_entry_address = tables->needs_entry_address;
	return (!tables->needs_dispatch || kernel_offsets_for_uprobes(&settings->offsets, error)) &&
	       (!tables->needs_thread_local ||
		kernel_offsets_for_goroutines(&settings->offsets, error));
}

static bool load_object(programs *loaded, GError **error)
{
	int status = bpf_object__load(loaded->object);
	size_t size;
	if (!status) {
		loaded->state = library_map_section(loaded->object, ".data", &size);
		return loaded->state || error_set_errno(error, errno, "cannot map BPF's counters");
	}
	error_set_errno(error, -status, "the kernel refuses kp's BPF programs");
	if (status == -ENOMEM)
		return error_hint(error, "Ask for less with --max-keys.");
	error_hint(error, "They need Linux 6.1 or later, without lockdown=confidentiality.");
	return log_verbosity > 0 ? library_hint(error) : error_hint(error, "-v shows the log.");
}

static bool fill_array(int fd, GArray *values)
{
	size_t size = g_array_get_element_size(values);
	for (__u32 i = 0; i < values->len; i++)
		if (bpf_map_update_elem(fd, &i, values->data + i * size, BPF_ANY))
			return false;
	return true;
}

static bool fill_maps(programs *loaded, const site_tables *tables, const user_filter *filter,
		      GError **error)
{
	bool filled = fill_array(map_fd(loaded, "probes"), tables->probes) &&
		      fill_array(map_fd(loaded, "sites"), tables->sites);
	int places = map_fd(loaded, "site_places");
	for (guint i = 0; filled && i < tables->places->len; i++) {
		const struct site_place *place =
			&g_array_index(tables->places, struct site_place, i);
		filled = !bpf_map_update_elem(places, &place->key, &place->site, BPF_ANY);
	}
	if (filled && filter)
		filled = !bpf_map_update_elem(map_fd(loaded, "user_filter"), &(__u32){ 0 },
					      &(int){ user_filter_program_fd(filter) }, BPF_ANY);
	return filled || error_set_errno(error, errno, "cannot set up kp's BPF programs");
}

static int keep_descriptor(programs *loaded, int fd)
{
	if (fd >= 0)
		g_array_append_val(loaded->descriptors, fd);
	return fd;
}

/*
 * A program belongs to the trace event, but is attached through a perf event that holds no other.
 * That one is on kp itself and waits for an exec, so it counts nothing and plants no breakpoint.
 */
static bool attach(programs *loaded, const struct watched_probe *probe, guint index,
		   const struct bpf_program *program, GError **error)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_TRACEPOINT,
					.config = probe->event->attr.config,
					.disabled = true,
					.enable_on_exec = true };
	int fd = keep_descriptor(
		loaded, (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = index);
	if (fd >= 0 && keep_descriptor(loaded, bpf_link_create(bpf_program__fd(program), fd,
							       BPF_PERF_EVENT, &options)) >= 0)
		return true;
	return error_set_errno(error, errno, "cannot attach a BPF program to '%s'",
			       probe->event->name);
}

static bool attach_all(programs *loaded, const GPtrArray *probes, GError **error)
{
	for (guint i = 0; i < probes->len; i++) {
		struct bpf_program *list[PROGRAMS_PER_PROBE];
		unsigned count = list_programs(loaded, probes->pdata[i], list);
		if (count && !g_ptr_array_find(loaded->leading, list[0], NULL))
			g_ptr_array_add(loaded->leading, list[0]);
		for (unsigned j = 0; j < count; j++)
			if (!attach(loaded, probes->pdata[i], i, list[j], error))
				return false;
	}
	return true;
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

static void switch_programs(void *context, bool is_on)
{
	const programs *loaded = context;
	__atomic_store_n(&loaded->state->is_running, is_on, __ATOMIC_SEQ_CST);
}

programs *programs_new(struct session *session, const GPtrArray *probes,
		       const struct tally_question *question, const user_filter *filter,
		       GError **error)
{
	g_autoptr(programs) loaded = g_new0(programs, 1);
	loaded->links = g_ptr_array_new_with_free_func(destroy_link);
	loaded->leading = g_ptr_array_new();
	loaded->descriptors = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(site_tables) tables =
		site_tables_new(probes, question ? question->fields : NULL,
				filter ? user_filter_arguments(filter) : NULL, error);
	if (!tables || !open_object(loaded, error))
		return NULL;
	if (question)
		configure_question(loaded, question, probes);
	/* Steps alone hold for any task, and leave it to perf to choose the target's hits. */
	bool follows_tasks = question || filter;
	bool is_ready =
		(!filter || configure_filter(loaded, filter, error)) &&
		configure_probes(loaded, probes, tables, error) &&
		(!follows_tasks ||
		 follow_configure(loaded->object, loaded->settings, session, error)) &&
		load_object(loaded, error) && fill_maps(loaded, tables, filter, error) &&
		(!follows_tasks || follow_start(loaded->object, session, loaded->links, error)) &&
		attach_all(loaded, probes, error);
	if (!is_ready)
		return NULL;
	session->on_switch = switch_programs;
	session->switch_context = loaded;
	return g_steal_pointer(&loaded);
}

void programs_free(programs *loaded)
{
	if (!loaded)
		return;
	g_ptr_array_unref(loaded->links);
	for (guint i = loaded->descriptors->len; i--;)
		close(g_array_index(loaded->descriptors, int, i));
	g_array_unref(loaded->descriptors);
	g_ptr_array_unref(loaded->leading);
	if (loaded->state)
		munmap(loaded->state, sizeof(*loaded->state));
	bpf_object__close(loaded->object);
	g_free(loaded);
}

static void wait_for_writers(const struct run_state *state, __u32 epoch)
{
	for (int i = 0, waits = 0; i < SHARDS; i++)
		while (__atomic_load_n(&state->shards[i].writers[epoch], __ATOMIC_SEQ_CST) &&
		       waits++ < WRITER_WAITS_MOST)
			g_usleep(WRITER_WAIT_US);
}

static void take_mishaps(programs *loaded, tallies *counted)
{
	for (int i = 0; i < SHARDS; i++) {
		const volatile struct shard *shard = &loaded->state->shards[i];
		counted->open_calls += shard->open_calls;
		for (int j = 0; j < MISHAPS; j++)
			counted->mishaps[j] += shard->mishaps[j];
	}
	/* The shards are not read at one moment. */
	counted->open_calls = (uint64_t)MAX((int64_t)counted->open_calls, 0);
	for (int i = 0; i < MISHAPS; i++) {
		counted->mishaps[i] -= loaded->reported[i];
		loaded->reported[i] += counted->mishaps[i];
	}
}

tallies *programs_take(programs *loaded, GError **error)
{
	g_autoptr(tallies) counted = tallies_new(loaded->settings, loaded->most_tallies);
	__u32 epoch = loaded->state->epoch;
	if (loaded->has_intervals)
		__atomic_store_n(&loaded->state->epoch, !epoch, __ATOMIC_SEQ_CST);
	wait_for_writers(loaded->state, epoch);
	take_mishaps(loaded, counted);
	if (loaded->settings->aggregates &&
	    !tallies_drain(counted, map_fd(loaded, epoch ? "tallies_odd" : "tallies_even"), error))
		return NULL;
	return g_steal_pointer(&counted);
}

uint64_t programs_skipped_hits(const programs *loaded)
{
	uint64_t skipped = 0;
	/* Each program of an event counts the same hit. */
	for (guint i = 0; i < loaded->leading->len; i++) {
		struct bpf_prog_info info = { 0 };
		if (!bpf_obj_get_info_by_fd(bpf_program__fd(loaded->leading->pdata[i]), &info,
					    &(__u32){ sizeof(info) }))
			skipped += info.recursion_misses;
	}
	return skipped;
}

GArray *programs_list_stacks(const programs *loaded)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	int fd = map_fd(loaded, "stacks");
	for (uint64_t id; !bpf_map_get_next_key(fd, ids->len ? &id : NULL, &id);)
		g_array_append_val(ids, id);
	return ids;
}

bool programs_find_stack(const programs *loaded, uint64_t id, struct stack_trace *trace)
{
	return !bpf_map_lookup_elem(map_fd(loaded, "stacks"), &id, trace);
}
