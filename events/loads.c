#include "events/loads.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "events/tasks.h"

#define HELPER_NAME "kp-loads"

enum {
	/* Two for each system call. A loader needs about ten calls; a reader never maps the file.
	 */
	MAX_STOPS = 64,
	EXEC_PATIENCE_US = 5000,
	OPEN_PATIENCE_US = 1000000,
	SYSCALL_STOP = SIGTRAP | 0x80,
};

struct load_watch {
	pid_t helper;
	int channel; /* The helper sends a byte for each miss, and ends when this is closed. */
};

struct helper {
	int notices;
	int channel;
	const GArray *files;
	GArray *elders; /* pid_t: the older processes to hold; NULL for all. */
	uint64_t started;
	pid_t owner;
	struct load_handler handler;

	GMutex lock;
	GCond changed;
	GPtrArray *holds; /* struct hold */
};

/* One thread that has opened a file. A thread of the helper follows it. */
struct hold {
	struct helper *helper;
	pid_t thread, process;
	/* Under the lock: */
	guint file;
	unsigned stops_left;
	bool is_settled; /* PTRACE_SEIZE has returned. */
	bool was_stopped;
};

static long trace(int request, pid_t thread, long data)
{
	return syscall(SYS_ptrace, request, thread, 0L, data);
}

static void report_miss(const struct helper *helper)
{
	send(helper->channel, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool seize(struct hold *hold)
{
	struct helper *helper = hold->helper;
	bool is_seized = !trace(PTRACE_SEIZE, hold->thread, PTRACE_O_TRACESYSGOOD);
	if (!is_seized && errno != ESRCH)
		report_miss(helper);
	/* A thread that has finished an exec has the id of its process. */
	if (is_seized && trace(PTRACE_INTERRUPT, hold->thread, 0))
		trace(PTRACE_INTERRUPT, hold->process, 0);

	g_mutex_lock(&helper->lock);
	if (hold->was_stopped)
		kill(hold->process, SIGCONT);
	hold->is_settled = true;
	g_cond_broadcast(&helper->changed);
	g_mutex_unlock(&helper->lock);
	return is_seized;
}

static bool is_finished_at_stop(struct hold *hold, pid_t thread)
{
	struct helper *helper = hold->helper;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);
	return helper->handler.visit(helper->handler.context, hold->file, thread) ||
	       !--hold->stops_left;
}

/* Returns the thread, standing still, and the signal that it is owed; or 0 if it has gone. */
static pid_t step_until_mapped(struct hold *hold, int *owed)
{
	for (;;) {
		int status;
		pid_t thread = waitpid(-1, &status, __WALL | __WNOTHREAD);
		if (thread < 0 || !WIFSTOPPED(status))
			return 0;
		int number = WSTOPSIG(status);
		bool is_event = status >> 16 == PTRACE_EVENT_STOP;
		bool is_ours = number == SYSCALL_STOP || (number == SIGSTOP && hold->was_stopped);
		*owed = is_event || is_ours ? 0 : number;
		if (is_finished_at_stop(hold, thread))
			return thread;
		/* One that job control has stopped stays so. */
		trace(is_event && number != SIGTRAP ? PTRACE_LISTEN : PTRACE_SYSCALL, thread,
		      *owed);
	}
}

static void *follow(void *data)
{
	struct hold *hold = data;
	struct helper *helper = hold->helper;
	int owed = 0;
	pid_t thread = seize(hold) ? step_until_mapped(hold, &owed) : 0;

	g_mutex_lock(&helper->lock);
	g_ptr_array_remove_fast(helper->holds, hold);
	if (thread)
		trace(PTRACE_DETACH, thread, owed);
	g_mutex_unlock(&helper->lock);
	g_atomic_rc_box_release(hold);
	return NULL;
}

static bool is_wanted(const struct helper *helper, pid_t thread, const struct task_status *status)
{
	if (status->process == helper->owner)
		return false;
	for (guint i = 0; helper->elders && i < helper->elders->len; i++)
		if (g_array_index(helper->elders, pid_t, i) == status->process)
			return true;
	return !helper->elders || task_start_time(thread) >= helper->started;
}

/* The helper of another kp does the same work. */
static bool is_helper(pid_t thread)
{
	struct task_status status;
	return task_read_status(thread, &status) && g_str_equal(status.comm, HELPER_NAME);
}

/*
 * Before Linux 6.8, exec opens its file with a lock held that PTRACE_SEIZE waits for. The thread
 * must then go on first, with a SIGSTOP to keep it from running ahead. seize() takes that back.
 */
static void start_hold(struct helper *helper, struct hold made, gint64 patience)
{
	struct hold *hold = g_atomic_rc_box_dup(sizeof(made), &made);
	GThread *follower = g_thread_try_new(HELPER_NAME, follow, hold, NULL);
	if (follower) {
		g_thread_unref(follower);
		g_ptr_array_add(helper->holds, g_atomic_rc_box_acquire(hold));
		gint64 deadline = g_get_monotonic_time() + patience;
		while (!hold->is_settled &&
		       g_cond_wait_until(&helper->changed, &helper->lock, deadline))
			;
		if (!hold->is_settled)
			hold->was_stopped =
				!syscall(SYS_tgkill, hold->process, hold->thread, SIGSTOP);
	} else {
		report_miss(helper);
	}
	g_atomic_rc_box_release(hold);
}

static guint index_of_file(const struct helper *helper, int fd)
{
	struct stat opened = { 0 }, watched;
	fstat(fd, &opened);
	for (guint i = 0; i < helper->files->len; i++)
		if (!fstat(g_array_index(helper->files, int, i), &watched) &&
		    watched.st_dev == opened.st_dev && watched.st_ino == opened.st_ino)
			return i;
	return 0;
}

static void hold_opener(struct helper *helper, const struct fanotify_event_metadata *notice)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);
	guint file = index_of_file(helper, notice->fd);
	for (guint i = 0; i < helper->holds->len; i++) {
		struct hold *hold = helper->holds->pdata[i];
		if (hold->thread == notice->pid) {
			hold->file = file;
			hold->stops_left = MAX_STOPS;
			return;
		}
	}
	struct task_status status;
	if (!task_read_status(notice->pid, &status) || !is_wanted(helper, notice->pid, &status))
		return;
	struct hold hold = { .helper = helper,
			     .thread = notice->pid,
			     .process = status.process,
			     .file = file,
			     .stops_left = MAX_STOPS };
	if (!status.tracer)
		start_hold(helper, hold,
			   notice->mask & FAN_OPEN_EXEC_PERM ? EXEC_PATIENCE_US : OPEN_PATIENCE_US);
	else if (!is_helper(status.tracer))
		report_miss(helper);
}

/* No process may be left with a SIGSTOP of ours. */
static void wait_until_settled(struct helper *helper)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&helper->lock);
	for (guint i = 0; i < helper->holds->len;) {
		if (((const struct hold *)helper->holds->pdata[i++])->is_settled)
			continue;
		g_cond_wait(&helper->changed, &helper->lock);
		i = 0;
	}
}

static void serve(struct helper *helper)
{
	/* Out of reach of Ctrl-Z, which would leave every opener waiting. */
	setsid();
	prctl(PR_SET_NAME, HELPER_NAME);
	helper->holds = g_ptr_array_new();
	struct pollfd fds[] = { { helper->notices, POLLIN }, { helper->channel, POLLIN } };
	while ((poll(fds, G_N_ELEMENTS(fds), -1) >= 0 || errno == EINTR) && !fds[1].revents) {
		struct fanotify_event_metadata notice;
		if (read(helper->notices, &notice, sizeof(notice)) != sizeof(notice) ||
		    notice.fd < 0)
			continue;
		hold_opener(helper, &notice);
		struct fanotify_response response = { notice.fd, FAN_ALLOW };
		if (write(helper->notices, &response, sizeof(response)) < 0 && errno != ENOENT)
			break;
		close(notice.fd);
	}
	close(helper->notices);
	wait_until_settled(helper);
}

static int watch_files(const GArray *files, GError **error)
{
	int notices = fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK | FAN_REPORT_TID,
				    O_RDONLY | O_CLOEXEC);
	bool is_marked = notices >= 0;
	for (guint i = 0; is_marked && i < files->len; i++)
		is_marked =
			!fanotify_mark(notices, FAN_MARK_ADD, FAN_OPEN_PERM | FAN_OPEN_EXEC_PERM,
				       g_array_index(files, int, i), NULL);
	if (is_marked)
		return notices;
	error_set_errno(error, errno, "fanotify");
	if (notices >= 0)
		close(notices);
	return -1;
}

static GArray *processes_of(const GArray *threads)
{
	GArray *processes = tasks_new();
	struct task_status status;
	for (guint i = 0; i < threads->len; i++)
		if (task_read_status(g_array_index(threads, pid_t, i), &status))
			tasks_add(processes, status.process);
	return processes;
}

load_watch *load_watch_new(const GArray *files, const GArray *threads,
			   const struct load_handler *handler, GError **error)
{
	g_autoptr(GArray) elders = threads ? processes_of(threads) : NULL;
	struct helper helper = { .notices = watch_files(files, error),
				 .files = files,
				 .elders = elders,
				 .started = task_start_time(getpid()),
				 .owner = getpid(),
				 .handler = *handler };
	if (helper.notices < 0)
		return NULL;
	int ends[2] = { -1, -1 };
	pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
	if (!child) {
		close(ends[0]);
		helper.channel = ends[1];
		serve(&helper);
		_exit(0);
	}
	if (child < 0) {
		error_set_errno(error, errno, "cannot start a helper process");
		close(ends[0]);
	}
	close(ends[1]);
	close(helper.notices);
	return child < 0 ? NULL : g_memdup2(&(load_watch){ child, ends[0] }, sizeof(load_watch));
}

bool load_watch_has_missed(const load_watch *watch)
{
	/* Also if the helper has died. */
	char byte;
	return recv(watch->channel, &byte, 1, MSG_DONTWAIT | MSG_PEEK) >= 0;
}

void load_watch_free(load_watch *watch)
{
	if (!watch)
		return;
	shutdown(watch->channel, SHUT_RDWR);
	close(watch->channel);
	waitpid(watch->helper, NULL, 0);
	g_free(watch);
}
