#include "events/heirs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "elf/file.h"
#include "events/open.h"
#include "events/semaphores.h"
#include "events/tasks.h"

/* It is ignored by default, so one that comes late does nothing. */
#define FORK_SIGNAL SIGURG

struct uprobe {
	struct event *event;
	bool is_harmless;	  /* To a process that is not the target. */
	bool waits_for_fork;	  /* Before it is planted everywhere. */
	struct event *everywhere; /* Disabled, and open for all tasks; or NULL. */
	bool came_late;
};

struct heirs {
	struct event *pin;
	/* Where that cannot be had: */
	GArray *uprobes; /* struct uprobe */
	struct event *new_tasks, *new_processes;
	struct event *own_tasks; /* Not inherited, so it counts the tasks that are safe. */
	pthread_t waiter;
	bool has_waiter;
	int is_ending;
};

static struct event *open_on(struct event *event, int cpu, const GArray *threads)
{
	g_autoptr(owned_event) own = event;
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_append_val(cpus, cpu);
	return event_open(own, cpus, threads, NULL, NULL) ? g_steal_pointer(&own) : NULL;
}

/* Samples with counts are per thread, so a task with such an event keeps its own events. */
static struct event *open_pin(const GArray *threads)
{
	struct event *pin = event_new("dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	pin->attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	pin->attr.disabled = pin->attr.exclude_kernel = pin->attr.exclude_hv = true;
	pin->attr.inherit = true;
	return open_on(pin, -1, threads);
}

/* One that counts @only_processes also signals each of them. */
static struct event *count_new_tasks(const tracefs *fs, const GArray *threads, bool inherit,
				     bool only_processes)
{
	struct event *event =
		event_new_tracepoint(fs, "task", "task_newtask", "task", "task_newtask", NULL);
	if (!event)
		return NULL;
	event->attr.inherit = inherit;
	if (only_processes) {
		event->filter = g_strdup_printf("!(clone_flags & %u)", CLONE_THREAD);
		event->attr.sample_period = 1;
	}
	return open_on(event, -1, threads);
}

static void open_counters(heirs *watched, const GArray *threads)
{
	g_autoptr(tracefs) fs = tracefs_open(NULL);
	if (!fs)
		return;
	watched->own_tasks = count_new_tasks(fs, threads, false, false);
	watched->new_tasks = count_new_tasks(fs, threads, true, false);
	watched->new_processes = count_new_tasks(fs, threads, true, true);
}

static uint64_t total(const struct event *event)
{
	uint64_t sum = 0;
	for (guint i = 0; event && i < event->descriptors->len; i++) {
		uint64_t count;
		if (read(event_descriptor(event, i)->fd, &count, sizeof(count)) == sizeof(count))
			sum += count;
	}
	return sum;
}

/* A loss takes a child process, and a task that the target did not start itself. */
static bool may_have_lost(const heirs *watched)
{
	uint64_t safe = total(watched->own_tasks);
	return total(watched->new_processes) && total(watched->new_tasks) > safe;
}

static struct uprobe *uprobe_at(const heirs *watched, guint index)
{
	return &g_array_index(watched->uprobes, struct uprobe, index);
}

static void plant_everywhere(struct uprobe *uprobe)
{
	g_autoptr(GArray) all_tasks = tasks_new();
	tasks_add(all_tasks, -1);
	struct event *event =
		event_new(uprobe->event->name, PERF_TYPE_TRACEPOINT, uprobe->event->attr.config);
	event->attr.disabled = true;
	uprobe->everywhere = open_on(event, sched_getcpu(), all_tasks);
	if (uprobe->everywhere)
		log_verbose("placed %s in every process, so that children keep it", event->name);
}

static void *plant_at_first_fork(void *data)
{
	heirs *watched = data;
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	for (guint i = 0; i < watched->new_processes->descriptors->len; i++) {
		int fd = event_descriptor(watched->new_processes, i)->fd;
		fcntl(fd, F_SETOWN_EX, &owner);
		fcntl(fd, F_SETSIG, FORK_SIGNAL);
		fcntl(fd, F_SETFL, O_ASYNC);
	}
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, FORK_SIGNAL);
	pthread_sigmask(SIG_BLOCK, &wanted, NULL);
	while (!g_atomic_int_get(&watched->is_ending) && !total(watched->new_processes))
		sigwaitinfo(&wanted, NULL);
	for (guint i = 0; i < watched->uprobes->len && !g_atomic_int_get(&watched->is_ending);
	     i++) {
		if (!uprobe_at(watched, i)->waits_for_fork)
			continue;
		plant_everywhere(uprobe_at(watched, i));
		uprobe_at(watched, i)->came_late = may_have_lost(watched);
	}
	return NULL;
}

static void end_waiter(heirs *watched)
{
	if (!watched->has_waiter)
		return;
	g_atomic_int_set(&watched->is_ending, true);
	pthread_kill(watched->waiter, FORK_SIGNAL);
	pthread_join(watched->waiter, NULL);
	watched->has_waiter = false;
}

/* A script, or a program that imports a way to start a process. */
static bool command_forks(const struct session *session)
{
	static const char *const names[] = { "fork", "posix_spawn", "posix_spawnp", "popen",
					     "system" };
	if (!session_watches_command(session))
		return false;
	g_autofree char *path = workload_find_program(session->target->command[0], NULL);
	g_autoptr(elf_file) program = path ? elf_file_open(path, NULL) : NULL;
	const struct elf_section *section =
		program ? elf_file_section_named(program, ".dynstr") : NULL;
	struct bytes imports = { 0 };
	if (section)
		elf_file_section_data(program, section, &imports, NULL);
	for (size_t i = 0; imports.data && i < G_N_ELEMENTS(names); i++)
		if (memmem(imports.data, imports.size, names[i], strlen(names[i]) + 1))
			return true;
	return !program;
}

/* A container has another path for the file, and an overlay another device, so either will do. */
static bool is_run_by_others(const struct probed_file *file, const GArray *threads)
{
	struct stat status;
	if (fstat(file->fd, &status))
		return true;
	g_autofree char *path = g_regex_escape_string(file->path, -1);
	g_autofree char *pattern = g_strdup_printf("^\\S+ ..x. \\S+ \\S+ (%ju |\\d+ +%s$)",
						   (uintmax_t)status.st_ino, path);
	g_autoptr(GRegex) line = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GArray) processes = tasks_list_processes();
	for (guint i = 0; i < processes->len; i++) {
		pid_t process = g_array_index(processes, pid_t, i);
		bool is_target = false;
		for (guint j = 0; j < threads->len; j++)
			is_target |= g_array_index(threads, pid_t, j) == process;
		g_autofree char *name = g_strdup_printf("/proc/%d/maps", process);
		g_autofree char *maps = NULL;
		if (!is_target && g_file_get_contents(name, &maps, NULL, NULL) &&
		    (!line || g_regex_match(line, maps, 0, NULL)))
			return true;
	}
	return false;
}

static struct uprobe *uprobe_of(heirs *watched, struct event *event)
{
	for (guint i = 0; i < watched->uprobes->len; i++)
		if (uprobe_at(watched, i)->event == event)
			return uprobe_at(watched, i);
	struct uprobe added = { .event = event, .is_harmless = true };
	g_array_append_val(watched->uprobes, added);
	return uprobe_at(watched, watched->uprobes->len - 1);
}

static void list_uprobes(heirs *watched, const struct session *session)
{
	const GArray *files = session->probed->files;
	bool expects_fork = files->len && command_forks(session);
	for (guint i = 0; i < files->len; i++) {
		const struct probed_file *file = &g_array_index(files, struct probed_file, i);
		bool waits = !expects_fork && is_run_by_others(file, session->threads);
		bool miscounts = semaphores_are_shadowed(session->semaphores, file);
		for (guint j = 0; j < file->uprobes->len; j++) {
			const struct event_uprobe *site =
				&g_array_index(file->uprobes, struct event_uprobe, j);
			struct uprobe *uprobe = uprobe_of(watched, site->event);
			uprobe->waits_for_fork |= waits;
			/* A uretprobe replaces return addresses, which not every program survives.
			 */
			if (site->def->is_return || (miscounts && site->def->place.ref_counter))
				uprobe->is_harmless = false;
		}
	}
}

/* The first open of an event settles when it runs, so they go in the order of session_open(). */
static int compare_openings(const void *left, const void *right, void *events)
{
	const struct event *one = ((const struct uprobe *)left)->event;
	const struct event *other = ((const struct uprobe *)right)->event;
	guint first = 0, second = 0;
	g_ptr_array_find(events, one, &first);
	g_ptr_array_find(events, other, &second);
	return one->runs_last != other->runs_last ? other->runs_last - one->runs_last
						  : (int)first - (int)second;
}

heirs *heirs_new(const struct session *session)
{
	if (!session->probed->files->len)
		return NULL;
	heirs *watched = g_new0(heirs, 1);
	watched->uprobes = g_array_new(FALSE, FALSE, sizeof(struct uprobe));
	watched->pin = open_pin(session->threads);
	if (watched->pin)
		return watched;

	list_uprobes(watched, session);
	g_array_sort_with_data(watched->uprobes, compare_openings, session->events);
	bool any_waits = false, all_are_planted = true;
	for (guint i = 0; i < watched->uprobes->len; i++) {
		struct uprobe *uprobe = uprobe_at(watched, i);
		uprobe->waits_for_fork &= uprobe->is_harmless;
		if (uprobe->is_harmless && !uprobe->waits_for_fork)
			plant_everywhere(uprobe);
		any_waits |= uprobe->waits_for_fork;
		all_are_planted &= uprobe->everywhere != NULL;
	}
	if (!all_are_planted)
		open_counters(watched, session->threads);
	watched->has_waiter = any_waits && watched->new_processes &&
			      !pthread_create(&watched->waiter, NULL, plant_at_first_fork, watched);
	return watched;
}

void heirs_check(heirs *watched)
{
	if (!watched)
		return;
	end_waiter(watched);
	bool is_in_doubt = may_have_lost(watched);
	for (guint i = 0; i < watched->uprobes->len; i++) {
		const struct uprobe *uprobe = uprobe_at(watched, i);
		uprobe->event->may_lack_hits = uprobe->everywhere ? uprobe->came_late : is_in_doubt;
	}
}

void heirs_free(heirs *watched)
{
	if (!watched)
		return;
	end_waiter(watched);
	for (guint i = 0; i < watched->uprobes->len; i++)
		event_free(uprobe_at(watched, i)->everywhere);
	g_array_unref(watched->uprobes);
	event_free(watched->pin);
	event_free(watched->new_tasks);
	event_free(watched->new_processes);
	event_free(watched->own_tasks);
	g_free(watched);
}
