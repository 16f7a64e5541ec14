#include "bpf/programs.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "bpf/configure.h"
#include "bpf/follow.h"
#include "bpf/links.h"
#include "bpf/splice.h"
#include "events/signals.h"

enum {
	WRITER_WAIT_US = 100,
	MAX_WRITER_WAITS = 10000,
};

struct programs {
	struct bpf_object *object;
	struct program_settings *settings;
	struct run_state *state;
	uint64_t *counts; /* Mapped, for SINK_COUNT. */
	size_t counts_bytes;
	struct ring_buffer *spill;
	hit_record_consumer consume; /* While the spill ring is drained. */
	void *context;
	unsigned max_tallies;
	GPtrArray *links;    /* struct bpf_link */
	GArray *descriptors; /* Of perf events, and of the links to them. */
	GArray *multi_links; /* The descriptors of those of bpf/links.h. */
	uint64_t reported[LOSS_KINDS];
};

static int map_fd(const programs *loaded, const char *name)
{
	return bpf_object__find_map_fd_by_name(loaded->object, name);
}

static int program_fd(const programs *loaded, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(loaded->object, name));
}

static bool load_object(programs *loaded, const generator *code, struct session_calls calls,
			GError **error)
{
	int status = splice_load(loaded->object, code, calls);
	size_t size;
	if (!status) {
		loaded->state = library_map_section(loaded->object, ".data", &size);
		return loaded->state || error_set_errno(error, errno, "cannot map BPF's counters");
	}
	error_set_errno(error, -status, "the kernel refuses kp's BPF programs");
	if (status == -ENOMEM && loaded->settings->sink == SINK_TALLY)
		return error_hint(error, "Ask for less with --max-keys.");
	if (loaded->settings->sink != SINK_TALLY)
		error_hint(error, "To do without them, set " NO_BPF_VARIABLE "=1.");
	return log_verbosity > 0 ? library_hint(error) : error_hint(error, "-v shows the log.");
}

static bool fill_map(int fd, const GArray *keys, const GArray *values)
{
	__u32 count = keys->len;
	return !count || !bpf_map_update_batch(fd, keys->data, values->data, &count, NULL);
}

static bool fill_array(int fd, const GArray *values)
{
	g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(__u32));
	for (__u32 i = 0; i < values->len; i++)
		g_array_append_val(indexes, i);
	return fill_map(fd, indexes, values);
}

static int pass_spilled(void *context, void *record, size_t size)
{
	const programs *loaded = context;
	loaded->consume(loaded->context, (struct bytes){ record, size });
	return 0;
}

static bool connect_output(programs *loaded, const struct event *output)
{
	for (guint i = 0; i < output->descriptors->len; i++) {
		const struct event_descriptor *on_cpu = event_descriptor(output, i);
		if (bpf_map_update_elem(map_fd(loaded, "outputs"), &on_cpu->cpu, &on_cpu->fd,
					BPF_ANY))
			return false;
	}
	loaded->spill = ring_buffer__new(map_fd(loaded, "spill"), pass_spilled, loaded, NULL);
	return loaded->spill;
}

static bool map_counts(programs *loaded)
{
	loaded->counts_bytes = sizeof(uint64_t) * loaded->settings->counters_per_cpu *
			       (size_t)libbpf_num_possible_cpus();
	void *memory = mmap(NULL, loaded->counts_bytes, PROT_READ, MAP_SHARED,
			    map_fd(loaded, "counts"), 0);
	loaded->counts = memory == MAP_FAILED ? NULL : memory;
	return loaded->counts;
}

static bool fill_maps(programs *loaded, const struct program_request *request,
		      const compiled_sites *compiled, GError **error)
{
	bool filled = fill_array(map_fd(loaded, "sites"), compiled->sites) &&
		      fill_array(map_fd(loaded, "string_tests"), compiled->string_tests) &&
		      fill_array(map_fd(loaded, "glob_elements"), compiled->glob_elements) &&
		      (request->sink != SINK_OUTPUT || connect_output(loaded, request->output)) &&
		      (request->sink != SINK_COUNT || map_counts(loaded));
	for (guint i = 0; filled && i < request->attachments->len; i++) {
		const struct attachment *attached = request->attachments->pdata[i];
		filled = fill_map(map_fd(loaded, "site_places"), attached->keys, attached->indexes);
	}
	if (filled && request->filter)
		filled = !bpf_map_update_elem(map_fd(loaded, "user_filter"), &(__u32){ 0 },
					      &(int){ user_filter_program_fd(request->filter) },
					      BPF_ANY);
	return filled || error_set_errno(error, errno, "cannot set up kp's BPF programs");
}

static int keep_descriptor(programs *loaded, int fd)
{
	if (fd >= 0)
		g_array_append_val(loaded->descriptors, fd);
	return fd;
}

int programs_open_idle(const struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_TRACEPOINT,
					.config = event->attr.config,
					.disabled = true,
					.enable_on_exec = true };
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A program belongs to the trace event, but is attached through a perf event that holds no other.
 */
static bool attach_to_event(programs *loaded, const struct attachment *attached, const char *name,
			    GError **error)
{
	int fd = keep_descriptor(loaded, programs_open_idle(attached->event));
	int program = program_fd(loaded, name);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = attached->cookie);
	if (fd >= 0 &&
	    keep_descriptor(loaded, bpf_link_create(program, fd, BPF_PERF_EVENT, &options)) >= 0)
		return true;
	return error_set_errno(error, errno, "cannot attach a BPF program to '%s'",
			       attached->event->name);
}

/* The programs of an event run in the order in which they were attached; links in the reverse. */
static bool attach(programs *loaded, const struct attachment *attached, GPtrArray *refused,
		   GError **error)
{
	struct program_names names = attachment_programs(attached);
	if (attached->way == ATTACH_EVENT)
		return !attached->event ||
		       ((!names.before || attach_to_event(loaded, attached, names.before, error)) &&
			attach_to_event(loaded, attached, names.main, error));
	g_autoptr(GPtrArray) again = g_ptr_array_new();
	return links_attach(attached, program_fd(loaded, names.main), loaded->multi_links, refused,
			    error) &&
	       (!names.before || links_attach(attached, program_fd(loaded, names.before),
					      loaded->multi_links, again, error));
}

static bool attach_all(programs *loaded, const struct program_request *request, GError **error)
{
	for (guint i = 0; i < request->attachments->len; i++) {
		if (request->tables->sites->len > FEW_SITES && signals_ask_to_end())
			return error_set(error, ERROR_INTERRUPTED, "interrupted while attaching");
		if (!attach(loaded, request->attachments->pdata[i], request->refused, error))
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

static compiled_sites *compile(const struct program_request *request, GError **error)
{
	struct site_options options = { .sink = request->sink,
					.has_user_filter = request->filter != NULL };
	return compiled_sites_new(request->tables, &options, request->known, error);
}

programs *programs_new(struct session *session, const struct program_request *request,
		       GError **error)
{
	g_autoptr(programs) loaded = g_new0(programs, 1);
	loaded->links = g_ptr_array_new_with_free_func(destroy_link);
	loaded->descriptors = g_array_new(FALSE, FALSE, sizeof(int));
	loaded->multi_links = g_array_new(FALSE, FALSE, sizeof(int));
	loaded->max_tallies = configure_max_tallies(request);
	g_autoptr(compiled_sites) compiled = compile(request, error);
	loaded->object = compiled ? splice_open(error) : NULL;
	if (!loaded->object)
		return NULL;
	size_t size;
	loaded->settings = library_section(loaded->object, ".rodata", &size);
	if (!programs_configure(loaded->object, loaded->settings, request, compiled, error) ||
	    !follow_configure(loaded->object, loaded->settings, session, error) ||
	    !load_object(loaded, compiled->code, request->known->session_calls, error) ||
	    !fill_maps(loaded, request, compiled, error) ||
	    !follow_start(loaded->object, session, loaded->links, error) ||
	    !attach_all(loaded, request, error))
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
	for (guint i = 0; i < loaded->multi_links->len; i++)
		close(g_array_index(loaded->multi_links, int, i));
	g_array_unref(loaded->multi_links);
	ring_buffer__free(loaded->spill);
	if (loaded->counts)
		munmap(loaded->counts, loaded->counts_bytes);
	if (loaded->state)
		munmap(loaded->state, sizeof(*loaded->state));
	bpf_object__close(loaded->object);
	g_free(loaded);
}

static void wait_for_writers(const struct run_state *state, __u32 epoch)
{
	for (int i = 0, waits = 0; i < SHARDS; i++)
		while (__atomic_load_n(&state->shards[i].writers[epoch], __ATOMIC_SEQ_CST) &&
		       waits++ < MAX_WRITER_WAITS)
			g_usleep(WRITER_WAIT_US);
}

static void take_losses(programs *loaded, tallies *counted)
{
	for (int i = 0; i < SHARDS; i++) {
		const volatile struct shard *shard = &loaded->state->shards[i];
		counted->open_calls += shard->open_calls;
		for (int j = 0; j < LOSS_KINDS; j++)
			counted->losses[j] += shard->losses[j];
	}
	/* The shards are not read at one moment. */
	counted->open_calls = (uint64_t)MAX((int64_t)counted->open_calls, 0);
	for (int i = 0; i < LOSS_KINDS; i++) {
		counted->losses[i] -= loaded->reported[i];
		loaded->reported[i] += counted->losses[i];
	}
}

static void count_waiting(void *counted, G_GNUC_UNUSED struct bytes record)
{
	((tallies *)counted)->losses[LOSS_STILL_WAITING]++;
}

tallies *programs_take(programs *loaded, GError **error)
{
	g_autoptr(tallies) counted = tallies_new(loaded->settings, loaded->max_tallies);
	__u32 epoch = loaded->state->epoch;
	if (loaded->settings->has_intervals)
		__atomic_store_n(&loaded->state->epoch, !epoch, __ATOMIC_SEQ_CST);
	wait_for_writers(loaded->state, epoch);
	take_losses(loaded, counted);
	if (!loaded->state->is_running)
		programs_drain_waiting(loaded, count_waiting, counted);
	if (loaded->settings->sink == SINK_TALLY &&
	    !tallies_drain(counted, map_fd(loaded, epoch ? "tallies_odd" : "tallies_even"), error))
		return NULL;
	return g_steal_pointer(&counted);
}

uint64_t programs_skipped_hits(const programs *loaded)
{
	static const char *const names[] = { "on_probe", "on_tracepoint", "on_entry", "on_return",
					     "on_call" };
	uint64_t skipped = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		int fd = program_fd(loaded, names[i]);
		struct bpf_prog_info info = { 0 };
		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }))
			skipped += info.recursion_misses;
	}
	for (guint i = 0; i < loaded->multi_links->len; i++)
		skipped += links_count_missed(g_array_index(loaded->multi_links, int, i));
	return skipped;
}

uint64_t programs_read_count(const programs *loaded, unsigned counter, int cpu)
{
	uint64_t count = 0;
	for (int i = 0; i < libbpf_num_possible_cpus(); i++)
		if (cpu < 0 || cpu == i)
			count += __atomic_load_n(
				&loaded->counts[(size_t)i * loaded->settings->counters_per_cpu +
						counter],
				__ATOMIC_RELAXED);
	return count;
}

void programs_drain_spill(programs *loaded, hit_record_consumer consume, void *context)
{
	loaded->consume = consume;
	loaded->context = context;
	ring_buffer__consume(loaded->spill);
}

void programs_drain_waiting(programs *loaded, hit_record_consumer consume, void *context)
{
	int fd = map_fd(loaded, "waiting");
	size_t size = loaded->settings->kept_bytes;
	g_autofree uint8_t *record = g_malloc(size);
	for (struct open_call_key key; !bpf_map_get_next_key(fd, NULL, &key);) {
		if (bpf_map_lookup_elem(fd, &key, record) || bpf_map_delete_elem(fd, &key))
			return;
		consume(context, (struct bytes){ record, size });
	}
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
