#include "capture/watch/breakpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/dynamic.h"
#include "events/loads.h"
#include "events/mappings.h"
#include "events/tasks.h"

enum {
	NS_PER_SECOND = 1000000000,
	MAX_LISTINGS = 64, /* Of a process that keeps starting threads. */
	LOADS_BETWEEN_SWEEPS = 256,
};

/* The breakpoints on one variable in one process, or in the kernel. */
struct armed {
	struct watch_start_key key;
	uint64_t address;
	guint run; /* From identify_run(). */
	GArray *fds;
};

/* The helper that holds processes writes this too. */
struct outcome {
	unsigned failures;
	unsigned loads[MAX_WATCHES];
	bool is_set[MAX_WATCHES];
};

struct breakpoints {
	const GArray *variables;
	const watchers *loaded;
	struct file_identity identities[MAX_WATCHES];
	GPtrArray *armed; /* The helper has a list of its own. */
	GArray *files;	  /* int: one descriptor for each file... */
	unsigned file_of[MAX_WATCHES];
	load_watch *loads;
	struct outcome *outcome;
};

uint64_t watch_time_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static const struct watched *variable_at(const breakpoints *set, unsigned watch)
{
	return &g_array_index(set->variables, struct watched, watch);
}

static void close_at(void *fd)
{
	close(*(int *)fd);
}

static GArray *descriptors_new(void)
{
	GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(fds, close_at);
	return fds;
}

static void free_armed(void *data)
{
	g_array_unref(((struct armed *)data)->fds);
	g_free(data);
}

/* Changes with each exec, as the addresses that a program starts with are random. */
static guint identify_run(__u32 process)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/auxv", process);
	char *vector = NULL;
	gsize size = 0;
	g_file_get_contents(path, &vector, &size, NULL);
	g_autoptr(GBytes) bytes = g_bytes_new_take(vector, size);
	return g_bytes_hash(bytes);
}

static struct armed *add_armed(const breakpoints *set, unsigned watch, pid_t process,
			       uint64_t address)
{
	struct armed *added = g_new(struct armed, 1);
	*added = (struct armed){
		{ (__u32)process, watch }, address, identify_run((__u32)process), descriptors_new()
	};
	g_ptr_array_add(set->armed, added);
	return added;
}

/* It traps in the kernel too, which writes a program's memory in read() and the like. */
static bool open_breakpoint(const breakpoints *set, const struct armed *armed, pid_t thread,
			    int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = armed->address,
		.bp_len = variable_at(set, armed->key.watch)->memory->length,
		.sample_period = 1,
		.disabled = true,
		.inherit = thread > 0,
		.remove_on_exec = thread > 0,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno == ESRCH;
	g_array_append_val(armed->fds, fd);
	return watchers_attach(set->loaded, armed->key.watch, fd) &&
	       !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

static bool refuse_breakpoint(const struct watched *variable, pid_t process, GError **error)
{
	int number = errno;
	g_autofree char *where = process ? g_strdup_printf(" in process %d", process) : NULL;
	if (number == ENOSPC) {
		error_set(error, ERROR_BUSY, "no hardware breakpoint is free for %s%s",
			  variable->name, where ? where : "");
		return error_hint(error, "There are %d, and a debugger or another kp has some.",
				  MAX_WATCHES);
	}
	error_set_errno(error, number, "cannot set a hardware breakpoint on %s%s", variable->name,
			where ? where : "");
	return number == EINVAL && !process &&
	       error_hint(error, "The kernel allows none on what its own trap handlers use.");
}

static bool arm_kernel(const breakpoints *set, unsigned watch, const GArray *cpus, GError **error)
{
	const struct watched *variable = variable_at(set, watch);
	const struct armed *armed = add_armed(set, watch, 0, variable->kernel_address);
	for (guint i = 0; i < cpus->len; i++)
		if (!open_breakpoint(set, armed, -1, g_array_index(cpus, int, i)))
			return refuse_breakpoint(variable, 0, error);
	return set->outcome->is_set[watch] = true;
}

static bool has_new_thread(pid_t process, const GArray *known)
{
	g_autoptr(GArray) threads = tasks_list_threads(process);
	guint before = known->len;
	g_autoptr(GArray) both = g_array_copy((GArray *)known);
	for (guint i = 0; i < threads->len; i++)
		tasks_add(both, g_array_index(threads, pid_t, i));
	return both->len > before;
}

/* A thread that starts meanwhile may or may not have inherited one, so then it starts over. */
static bool arm_threads(const breakpoints *set, const struct armed *armed)
{
	pid_t process = (pid_t)armed->key.process;
	for (unsigned round = 0; round < MAX_LISTINGS; round++) {
		g_autoptr(GArray) threads = tasks_list_threads(process);
		g_array_set_size(armed->fds, 0);
		for (guint i = 0; i < threads->len; i++)
			if (!open_breakpoint(set, armed, g_array_index(threads, pid_t, i), -1))
				return false;
		if (!has_new_thread(process, threads))
			return set->outcome->is_set[armed->key.watch] = true;
	}
	errno = EAGAIN;
	return false;
}

/* The watched file that is @wanted, or NULL. */
static const elf_file *find_watched_file(const breakpoints *set, const struct stat *wanted)
{
	struct stat own;
	for (guint i = 0; i < set->variables->len; i++) {
		const image *program = variable_at(set, i)->program;
		if (program && !fstat(g_array_index(set->files, int, set->file_of[i]), &own) &&
		    own.st_dev == wanted->st_dev && own.st_ino == wanted->st_ino)
			return program->code;
	}
	return NULL;
}

/* Where the program of @task has its own copy of a library's variable; or 0. */
static uint64_t find_copy(const breakpoints *set, const struct watched_memory *memory, pid_t task)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", task);
	struct stat status;
	if (!memory->exported || stat(path, &status))
		return 0;
	/* If the helper opened a watched file, it would wait for its own permission. */
	const elf_file *program = find_watched_file(set, &status);
	g_autoptr(elf_file) opened = program ? NULL : elf_file_open(path, NULL);
	program = program ? program : opened;
	uint64_t address, bias;
	if (!program || !dynamic_find_export(program, memory->exported, &address))
		return 0;
	struct file_identity identity = mappings_identify(program);
	return mappings_find_bias(task, program, &identity, &bias)
		       ? bias + address + memory->exported_offset
		       : 0;
}

/* 0 if @task has not loaded the file. */
static uint64_t find_address(const breakpoints *set, unsigned watch, pid_t task)
{
	const struct watched *variable = variable_at(set, watch);
	uint64_t bias;
	if (!mappings_find_bias(task, variable->program->code, &set->identities[watch], &bias))
		return 0;
	uint64_t copy = find_copy(set, variable->memory, task);
	return copy ? copy : bias + variable->memory->address;
}

/* Its time is 0 if it cannot be read. */
static struct watch_start read_start(const breakpoints *set, const struct armed *armed)
{
	unsigned length = variable_at(set, armed->key.watch)->memory->length;
	uint64_t time = watch_time_now(), bytes = 0;
	bool is_read;
	if (armed->key.process) {
		g_autofree char *path = g_strdup_printf("/proc/%u/mem", armed->key.process);
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		is_read = pread(fd, &bytes, length, (off_t)armed->address) == length;
		close(fd);
	} else {
		is_read = watchers_read_kernel(set->loaded, armed->address, length, &bytes);
	}
	return (struct watch_start){ armed->address, bytes, is_read ? time : 0 };
}

void breakpoints_read_starts(const breakpoints *set, void (*settle)(void *context), void *context)
{
	g_autofree struct watch_start *starts = g_new(struct watch_start, set->armed->len);
	for (guint i = 0; i < set->armed->len; i++)
		starts[i] = read_start(set, set->armed->pdata[i]);
	settle(context);
	for (guint i = 0; i < set->armed->len; i++)
		watchers_set_start(set->loaded, ((const struct armed *)set->armed->pdata[i])->key,
				   &starts[i]);
}

/* The addresses (uint64_t) that @watch has in processes which got its breakpoint from a parent. */
static GHashTable *list_inherited(const breakpoints *set, unsigned watch, GHashTable *owners)
{
	GHashTable *addresses = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) processes = tasks_list_processes();
	for (guint i = 0; i < processes->len; i++) {
		pid_t process = g_array_index(processes, pid_t, i);
		if (!g_hash_table_contains(owners, GINT_TO_POINTER(process)))
			g_hash_table_add(addresses,
					 GSIZE_TO_POINTER(find_address(set, watch, process)));
	}
	return addresses;
}

/* Closing the breakpoints of a process that has ended would also remove those of its children. */
static void close_spent(const breakpoints *set, unsigned watch)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
	struct armed *const *all = (void *)set->armed->pdata;
	for (guint i = 0; i < set->armed->len; i++)
		if (all[i]->key.watch == watch && all[i]->run == identify_run(all[i]->key.process))
			g_hash_table_add(owners, GUINT_TO_POINTER(all[i]->key.process));
	g_autoptr(GHashTable) inherited = list_inherited(set, watch, owners);
	for (guint i = set->armed->len; i--;) {
		if (all[i]->key.watch != watch ||
		    g_hash_table_contains(owners, GUINT_TO_POINTER(all[i]->key.process)) ||
		    g_hash_table_contains(inherited, GSIZE_TO_POINTER(all[i]->address)))
			continue;
		watchers_set_start(set->loaded, all[i]->key, NULL);
		g_ptr_array_remove_index_fast(set->armed, i);
	}
}

/* The number of the system call at which @thread stands, or -1. */
static long current_call(pid_t thread)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/syscall", thread);
	g_autofree char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text)
		       ? (long)g_ascii_strtoll(text, NULL, 10)
		       : -1;
}

/* Those of a library that the process had loaded before, and has unloaded, would still trap. */
static void disarm_earlier(const breakpoints *set, const struct armed *latest)
{
	for (guint i = 0; i < set->armed->len; i++) {
		const struct armed *other = set->armed->pdata[i];
		bool is_earlier = other->key.process == latest->key.process &&
				  other->key.watch == latest->key.watch &&
				  other->run == latest->run;
		for (guint k = 0; is_earlier && k < other->fds->len; k++)
			ioctl(g_array_index(other->fds, int, k), PERF_EVENT_IOC_DISABLE, 0);
		if (is_earlier)
			g_array_set_size(other->fds, 0);
	}
}

static void arm_loader(const breakpoints *set, unsigned watch, pid_t process, uint64_t address)
{
	const struct armed *armed = add_armed(set, watch, process, address);
	struct watch_start start = read_start(set, armed);
	disarm_earlier(set, armed);
	watchers_set_start(set->loaded, armed->key, &start);
	set->outcome->failures += !arm_threads(set, armed);
	if (++set->outcome->loads[watch] % LOADS_BETWEEN_SWEEPS == 0)
		close_spent(set, watch);
}

/* A file is whole when exec returns, or when the loader closes it. None of its code has run. */
static bool visit_loader(const void *context, guint file, pid_t thread)
{
	const breakpoints *set = context;
	long call = current_call(thread);
	bool is_whole = call == SYS_execve || call == SYS_execveat || call == SYS_close;
	struct task_status status;
	if ((!is_whole && call != SYS_openat) || !task_read_status(thread, &status))
		return false;
	bool is_mapped = false;
	for (guint i = 0; i < set->variables->len; i++) {
		uint64_t address = variable_at(set, i)->program && set->file_of[i] == file
					   ? find_address(set, i, thread)
					   : 0;
		is_mapped |= address != 0;
		/* One that has it already is only reading it. */
		if (address && is_whole)
			arm_loader(set, i, status.process, address);
	}
	return is_mapped;
}

static bool open_file(breakpoints *set, unsigned watch, GError **error)
{
	const image *program = variable_at(set, watch)->program;
	set->identities[watch] = mappings_identify(program->code);
	for (unsigned i = 0; i < watch; i++) {
		if (g_str_equal(set->identities[i].text, set->identities[watch].text)) {
			set->file_of[watch] = set->file_of[i];
			return true;
		}
	}
	int fd = open(program->open_path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_set_errno(error, errno, "cannot open %s", program->open_path);
	set->file_of[watch] = set->files->len;
	g_array_append_val(set->files, fd);
	return true;
}

static bool watch_loads(breakpoints *set, const struct session *session, GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (set->files->len)
		set->loads = load_watch_new(set->files,
					    session_watches_cpus(session) ? NULL : session->threads,
					    &(struct load_handler){ visit_loader, set }, &cause);
	if (!cause)
		return true;
	error_set(error, ERROR_REFUSED,
		  "cannot watch a program's variable, as kp cannot learn who loads its file (%s)",
		  cause->message);
	return error_hint(error, "That takes root, and CONFIG_FANOTIFY_ACCESS_PERMISSIONS.");
}

static GArray *list_processes(const struct session *session)
{
	if (session_watches_cpus(session))
		return tasks_list_processes();
	GArray *processes = tasks_new();
	struct task_status status;
	for (guint i = 0; !session_watches_command(session) && i < session->threads->len; i++)
		if (task_read_status(g_array_index(session->threads, pid_t, i), &status))
			tasks_add(processes, status.process);
	return processes;
}

/* kp's helpers are its children, and have its libraries. */
static bool is_own(pid_t process)
{
	struct task_status status;
	return process == getpid() ||
	       (task_read_status(process, &status) && status.parent == getpid());
}

static bool arm_running(const breakpoints *set, unsigned watch, const struct session *session,
			GError **error)
{
	g_autoptr(GArray) processes = list_processes(session);
	for (guint i = 0; i < processes->len; i++) {
		pid_t process = g_array_index(processes, pid_t, i);
		uint64_t address = is_own(process) ? 0 : find_address(set, watch, process);
		if (address && !arm_threads(set, add_armed(set, watch, process, address)))
			return refuse_breakpoint(variable_at(set, watch), process, error);
	}
	return true;
}

breakpoints *breakpoints_new(const GArray *variables, const watchers *loaded,
			     const struct session *session, GError **error)
{
	void *shared = mmap(NULL, sizeof(struct outcome), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED) {
		error_set_errno(error, errno, "cannot share memory with a helper");
		return NULL;
	}
	breakpoints *set = g_new(breakpoints, 1);
	*set = (breakpoints){ .variables = variables,
			      .loaded = loaded,
			      .armed = g_ptr_array_new_with_free_func(free_armed),
			      .files = descriptors_new(),
			      .outcome = shared };
	bool is_well = true;
	for (guint i = 0; is_well && i < variables->len; i++)
		is_well = !variable_at(set, i)->program || open_file(set, i, error);
	for (guint i = 0; is_well && i < variables->len; i++)
		is_well = variable_at(set, i)->program
				  ? arm_running(set, i, session, error)
				  : arm_kernel(set, i, session->online_cpus, error);
	is_well = is_well && watch_loads(set, session, error);
	if (!is_well)
		g_clear_pointer(&set, breakpoints_free);
	return set;
}

void breakpoints_free(breakpoints *set)
{
	if (!set)
		return;
	load_watch_free(set->loads);
	g_ptr_array_unref(set->armed);
	g_array_unref(set->files);
	munmap(set->outcome, sizeof(*set->outcome));
	g_free(set);
}

uint64_t breakpoints_count_skipped(const breakpoints *set, unsigned watch)
{
	uint64_t traps = 0;
	for (guint i = 0; i < set->armed->len; i++) {
		const struct armed *armed = set->armed->pdata[i];
		for (guint k = 0;
		     !armed->key.process && armed->key.watch == watch && k < armed->fds->len; k++) {
			uint64_t count;
			if (read(g_array_index(armed->fds, int, k), &count, sizeof(count)) > 0)
				traps += count;
		}
	}
	return traps - MIN(traps, watchers_count_runs(set->loaded, watch));
}

unsigned breakpoints_count_failures(const breakpoints *set)
{
	return set->outcome->failures + (set->loads && load_watch_has_missed(set->loads));
}

bool breakpoints_were_set(const breakpoints *set, unsigned watch)
{
	return set->outcome->is_set[watch];
}
