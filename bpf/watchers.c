#include "bpf/watchers.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "bpf/follow.h"
#include "bpf/kernel_offsets.h"
#include "bpf/splice.h"

enum {
	MAX_STARTS = 16384
};

struct watchers {
	struct bpf_object *object;
	struct run_state *state;
	GPtrArray *links; /* struct bpf_link */
};

static struct bpf_map *find_map(const watchers *loaded, const char *name)
{
	return bpf_object__find_map_by_name(loaded->object, name);
}

static int map_fd(const watchers *loaded, const char *name)
{
	return bpf_map__fd(find_map(loaded, name));
}

static struct bpf_program *find_program(const watchers *loaded, unsigned watch)
{
	g_autofree char *name = g_strdup_printf("on_write_%u", watch);
	return bpf_object__find_program_by_name(loaded->object, name);
}

static bool configure(const watchers *loaded, const struct session *session, const GArray *requests,
		      struct watch_state *states, GError **error)
{
	size_t size;
	struct program_settings *settings = library_section(loaded->object, ".rodata", &size);
	__u32 mm_offset = 0;
	for (guint i = 0; i < requests->len; i++) {
		const struct watcher_request *one =
			&g_array_index(requests, struct watcher_request, i);
		if ((one->is_user && !mm_offset && !kernel_offsets_for_memory(&mm_offset, error)) ||
		    (one->cgroup &&
		     !follow_configure_cgroup(settings, one->cgroup, &states[i].cgroup, error)))
			return false;
		states[i].length = one->length;
		states[i].mm_offset = one->is_user ? mm_offset : 0;
		bpf_program__set_autoload(find_program(loaded, i), true);
	}
	library_use_program(loaded->object, "peek");
	bpf_map__set_max_entries(find_map(loaded, "watches"), requests->len);
	bpf_map__set_max_entries(find_map(loaded, "watch_starts"), MAX_STARTS);
	bpf_map__set_max_entries(find_map(loaded, "outputs"), (__u32)libbpf_num_possible_cpus());
	return follow_configure(loaded->object, settings, session, error);
}

static bool fill_maps(watchers *loaded, const struct watch_state *states, guint count,
		      const struct event *output)
{
	for (__u32 i = 0; i < count; i++)
		if (bpf_map_update_elem(map_fd(loaded, "watches"), &i, &states[i], BPF_ANY))
			return false;
	for (guint i = 0; i < output->descriptors->len; i++) {
		const struct event_descriptor *on_cpu = event_descriptor(output, i);
		if (bpf_map_update_elem(map_fd(loaded, "outputs"), &on_cpu->cpu, &on_cpu->fd,
					BPF_ANY))
			return false;
	}
	size_t size;
	loaded->state = library_map_section(loaded->object, ".data", &size);
	return loaded->state;
}

static void destroy_link(void *link)
{
	bpf_link__destroy(link);
}

watchers *watchers_new(const struct session *session, const GArray *requests,
		       const struct event *output, GError **error)
{
	g_autoptr(watchers) loaded = g_new0(watchers, 1);
	g_autofree struct watch_state *states = g_new0(struct watch_state, requests->len);
	loaded->links = g_ptr_array_new_with_free_func(destroy_link);
	loaded->object = splice_open(error);
	if (!loaded->object || !configure(loaded, session, requests, states, error))
		return NULL;
	int status = bpf_object__load(loaded->object);
	if (status) {
		error_set_errno(error, -status, "the kernel refuses kp's BPF programs");
		library_hint(error);
		return NULL;
	}
	if (!fill_maps(loaded, states, requests->len, output)) {
		error_set_errno(error, errno, "cannot set up kp's BPF programs");
		return NULL;
	}
	return follow_start(loaded->object, session, loaded->links, error)
		       ? g_steal_pointer(&loaded)
		       : NULL;
}

void watchers_free(watchers *loaded)
{
	if (!loaded)
		return;
	g_ptr_array_unref(loaded->links);
	if (loaded->state)
		munmap(loaded->state, sizeof(*loaded->state));
	bpf_object__close(loaded->object);
	g_free(loaded);
}

bool watchers_attach(const watchers *loaded, unsigned watch, int fd)
{
	return !ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(find_program(loaded, watch)));
}

void watchers_switch(const watchers *loaded, bool is_on)
{
	__atomic_store_n(&loaded->state->is_running, is_on, __ATOMIC_SEQ_CST);
}

uint64_t watchers_count_runs(const watchers *loaded, unsigned watch)
{
	struct watch_state state = { 0 };
	bpf_map_lookup_elem(map_fd(loaded, "watches"), &watch, &state);
	return state.runs;
}

bool watchers_read_kernel(const watchers *loaded, uint64_t address, unsigned length,
			  uint64_t *bytes)
{
	struct peek asked = { address, length };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &asked, .ctx_size_in = sizeof(asked));
	int program = bpf_program__fd(bpf_object__find_program_by_name(loaded->object, "peek"));
	bool is_read = !bpf_prog_test_run_opts(program, &run) && !run.retval;
	*bytes = asked.bytes;
	return is_read;
}

void watchers_set_start(const watchers *loaded, struct watch_start_key key,
			const struct watch_start *start)
{
	if (start)
		bpf_map_update_elem(map_fd(loaded, "watch_starts"), &key, start, BPF_ANY);
	else
		bpf_map_delete_elem(map_fd(loaded, "watch_starts"), &key);
}
