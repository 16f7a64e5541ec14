#include "bpf/follow.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "bpf/kernel_offsets.h"
#include "events/cgroup.h"
#include "events/tasks.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU /* The kernel's PROC_PID_INIT_INO. */

enum {
	NEW_TASKS_MOST = 16384, /* Alive at one time. */
	LISTINGS_MOST = 8,
	KERNEL_MINOR_BITS = 20,
};

static void set_namespace(struct program_settings *settings)
{
	struct stat own;
	if (stat("/proc/self/ns/pid", &own) || own.st_ino == FIRST_PID_NAMESPACE)
		return;
	settings->namespace_device =
		(__u64)major(own.st_dev) << KERNEL_MINOR_BITS | minor(own.st_dev);
	settings->namespace_inode = own.st_ino;
}

/* BPF gives a task's id in the first namespace and in its own, but not in one between. */
static bool check_namespaces(const struct program_settings *settings, const GArray *threads,
			     GError **error)
{
	for (guint i = 0; settings->namespace_inode && i < threads->len; i++) {
		pid_t thread = g_array_index(threads, pid_t, i);
		g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", thread);
		struct stat other;
		if (!stat(path, &other) && other.st_ino != settings->namespace_inode) {
			error_set(
				error, ERROR_UNSUPPORTED,
				"BPF cannot follow task %d from here: it is in a container within kp's",
				thread);
			return error_hint(error,
					  "Run kp in that container or on the host, or use -G.");
		}
	}
	return true;
}

static void use_program(struct bpf_object *object, const char *name, bool is_used)
{
	if (is_used)
		library_use_program(object, name);
}

bool follow_check_target(const struct session_target *target, GError **error)
{
	struct program_settings settings = { 0 };
	set_namespace(&settings);
	return (!target->processes || check_namespaces(&settings, target->processes, error)) &&
	       (!target->threads || check_namespaces(&settings, target->threads, error));
}

bool follow_configure(struct bpf_object *object, struct program_settings *settings,
		      const struct session *session, GError **error)
{
	set_namespace(settings);
	use_program(object, "on_exec", settings->watches_execs);
	const GArray *cpus = session->target->cpus;
	settings->chooses_cpus = cpus != NULL;
	for (guint i = 0; cpus && i < cpus->len; i++) {
		unsigned cpu = (unsigned)g_array_index(cpus, int, i) % CPU_BITS;
		settings->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
	}
	if (session_watches_cpus(session))
		return true;

	bool is_command = session_watches_command(session);
	settings->follow = is_command ? FOLLOW_COMMAND : FOLLOW_TASKS;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "tasks"),
				 session->threads->len + NEW_TASKS_MOST);
	use_program(object, "on_fork", !session->target->no_inherit);
	use_program(object, "on_free", true);
	use_program(object, "on_rename", is_command);
	use_program(object, "on_exit", !is_command);
	use_program(object, "on_exec", !is_command && !settings->namespace_inode);
	return is_command || check_namespaces(settings, session->threads, error);
}

bool follow_configure_cgroup(struct program_settings *settings, const char *name, __u64 *id,
			     GError **error)
{
	int fd = cgroup_open(name, error);
	if (fd < 0)
		return false;
	struct stat folder = { 0 };
	struct statfs system = { 0 };
	int failure = fstat(fd, &folder) || fstatfs(fd, &system) ? errno : 0;
	close(fd);
	if (failure)
		return error_set_errno(error, failure, "cannot read the cgroup '%s'", name);
	*id = folder.st_ino;
	settings->chooses_cgroups = true;
	if (system.f_type == CGROUP2_SUPER_MAGIC || settings->cgroups_are_v1)
		return true;
	settings->cgroups_are_v1 = true;
	return kernel_offsets_for_cgroups(&settings->offsets, error);
}

static bool enter_threads(int map, const GArray *threads, GHashTable *entered, GError **error)
{
	for (guint i = 0; i < threads->len; i++) {
		__u64 thread = (__u64)g_array_index(threads, pid_t, i);
		if (g_hash_table_add(entered, GUINT_TO_POINTER(thread)) &&
		    bpf_map_update_elem(map, &thread, &(__u8){ 1 }, BPF_ANY))
			return error_set_errno(error, errno, "cannot follow thread %llu", thread);
	}
	return true;
}

bool follow_start(struct bpf_object *object, const struct session *session, GPtrArray *links,
		  GError **error)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, object)
	{
		if (!bpf_program__autoload(program) ||
		    bpf_program__type(program) != BPF_PROG_TYPE_RAW_TRACEPOINT)
			continue;
		struct bpf_link *link = bpf_program__attach(program);
		if (!link)
			return error_set_errno(error, errno, "cannot follow tasks at %s",
					       bpf_program__section_name(program));
		g_ptr_array_add(links, link);
	}

	if (session_watches_cpus(session))
		return true;
	int map = bpf_object__find_map_fd_by_name(object, "tasks");
	g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
	if (!enter_threads(map, session->threads, entered, error))
		return false;
	/* A thread that is not entered yet may have started another since it was listed. */
	const GArray *processes = session->target->processes;
	for (guint round = 0, before = 0;
	     processes && round < LISTINGS_MOST && before < g_hash_table_size(entered); round++) {
		before = g_hash_table_size(entered);
		for (guint i = 0; i < processes->len; i++) {
			g_autoptr(GArray) threads =
				tasks_list_threads(g_array_index(processes, pid_t, i));
			if (!enter_threads(map, threads, entered, error))
				return false;
		}
	}
	return true;
}
