#include "events/session.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "events/cpus.h"
#include "events/heirs.h"
#include "events/hotplug.h"
#include "events/misses.h"
#include "events/open.h"
#include "events/probed_files.h"
#include "events/semaphores.h"
#include "events/signals.h"
#include "events/tasks.h"
#include "events/watchdog.h"

enum {
	TASK_CHECK_US = 100000,
	FEW_EVENTS = 32, /* Opening more takes so long that a signal must not wait for it. */
	EXIT_SIGNAL_BASE = 128,
	WANTED_DESCRIPTORS = 1 << 20, /* The most that root can have, by default. */
};

static bool task_is_alive(pid_t task, bool whole_process)
{
	struct task_status status;
	/* A process lives on when its first thread has ended and others have not. */
	return task_read_status(task, &status) &&
	       (!status.is_zombie || (whole_process && status.threads > 1));
}

static bool add_tasks(struct session *session, const GArray *tasks, bool whole_process,
		      GError **error)
{
	for (guint i = 0; tasks && i < tasks->len; i++) {
		pid_t task = g_array_index(tasks, pid_t, i);
		if (!task_is_alive(task, whole_process))
			return error_set(error, ERROR_NOT_FOUND, "there is no running %s %d",
					 whole_process ? "process" : "thread", task);
		tasks_add(session->threads, task);
		g_autoptr(GArray) threads = whole_process ? tasks_list_threads(task) : NULL;
		for (guint j = 0; threads && j < threads->len; j++)
			tasks_add(session->threads, g_array_index(threads, pid_t, j));
	}
	return true;
}

static bool list_threads(struct session *session, GError **error)
{
	if (session_watches_cpus(session))
		tasks_add(session->threads, -1);
	else if (session_watches_command(session))
		tasks_add(session->threads, workload_pid(session->workload));
	return add_tasks(session, session->target->processes, true, error) &&
	       add_tasks(session, session->target->threads, false, error);
}

struct session *session_new(GPtrArray *events, const struct session_target *target,
			    enum session_mode mode, GError **error)
{
	signals_hold();
	g_autoptr(owned_session) made = g_new0(struct session, 1);
	g_mutex_init(&made->lock);
	made->target = target;
	made->mode = mode;
	made->events = g_ptr_array_ref(events);
	made->cpus = g_array_new(FALSE, FALSE, sizeof(int));
	made->covered_cpus = g_array_new(FALSE, FALSE, sizeof(int));
	made->offline_cpus = g_array_new(FALSE, FALSE, sizeof(int));
	made->threads = tasks_new();
	getrlimit(RLIMIT_NOFILE, &made->descriptor_limit);
	if (target->command) {
		made->workload = workload_new(target->command, target->spare_stdout, error);
		if (!made->workload)
			return NULL;
	}
	/* Only after the fork, and undone at the end: commands keep the limit that kp was given. */
	rlim_t most = made->descriptor_limit.rlim_max, wanted = MAX(most, WANTED_DESCRIPTORS);
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ wanted, wanted }))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
	return cpus_list(made, error) && list_threads(made, error) ? g_steal_pointer(&made) : NULL;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	watchdog_free(session->watchdog);
	for (guint i = 0; i < session->events->len; i++)
		event_close(session->events->pdata[i]);
	g_clear_pointer(&session->hotplug, hotplug_free);
	heirs_free(session->heirs);
	semaphores_free(session->semaphores);
	g_clear_pointer(&session->probed, probed_files_free);
	/* The writer may be the command, which should not be cut off in the middle of that. */
	while (session->rewritten && session->workload && !workload_has_ended(session->workload) &&
	       session_wait(session, NULL, 0, G_MAXINT64) != SESSION_ENDED)
		;
	g_free(session->rewritten);
	workload_free(session->workload);
	setrlimit(RLIMIT_NOFILE, &session->descriptor_limit);
	g_ptr_array_unref(session->events);
	g_array_unref(session->cpus);
	g_array_unref(session->covered_cpus);
	g_array_unref(session->offline_cpus);
	g_array_unref(session->threads);
	g_clear_pointer(&session->online_cpus, g_array_unref);
	g_mutex_clear(&session->lock);
	g_free(session);
}

static bool open_event(struct session *session, struct event *event, const struct event *group,
		       GError **error)
{
	if (event->is_virtual)
		return true;
	if (session->events->len > FEW_EVENTS && signals_ask_to_end())
		return error_set(error, ERROR_INTERRUPTED, "interrupted while attaching");
	bool follows_tasks = !event->is_cpu_wide && !session_watches_cpus(session);
	event->attr.inherit = follows_tasks && !session->target->no_inherit;
	event->attr.disabled = !group; /* Members follow their leader. */
	event->attr.enable_on_exec = follows_tasks && !group && session_watches_command(session);
	if (event->is_cpu_wide) {
		g_autoptr(GArray) all_tasks = tasks_new();
		tasks_add(all_tasks, -1);
		return event_open(event, session->online_cpus, all_tasks, NULL, error);
	}

	g_autoptr(GError) failure = NULL;
	const GArray *cpus = event->is_helper ? session->covered_cpus : session->cpus;
	if (event_open(event, cpus, session->threads, group, &failure))
		return true;
	event->unsupported = session->mode == SESSION_COUNT && error_is(failure, ERROR_UNSUPPORTED);
	if (!event->unsupported)
		g_propagate_error(error, g_steal_pointer(&failure));
	return event->unsupported;
}

static bool prepare_uprobes(struct session *session, GError **error)
{
	session->probed =
		probed_files_open(session->events, session_watches_command(session), error);
	if (!session->probed)
		return false;
	session->semaphores = semaphores_new(
		session->probed, session_watches_cpus(session) ? NULL : session->threads,
		!session_target_has_tasks(session->target), error);
	return session->semaphores;
}

static bool opens_early(const struct event *event)
{
	return event->runs_last && !event->leader;
}

bool session_open(struct session *session, GError **error)
{
	if (!prepare_uprobes(session, error))
		return false;
	if (session_watches_cpus(session))
		session->hotplug = hotplug_new(session->covered_cpus);
	else if (!session->target->no_inherit)
		session->heirs = heirs_new(session);
	for (guint i = 0; i < session->events->len; i++) {
		struct event *event = session->events->pdata[i];
		g_array_unref(event->offline_cpus);
		event->offline_cpus = g_array_ref(session->offline_cpus);
		g_array_set_size(event->late_cpus, 0);
	}
	/* Of the probes on one instruction, the one that was opened first runs last. */
	for (guint i = 0; i < session->events->len; i++)
		if (opens_early(session->events->pdata[i]) &&
		    !open_event(session, session->events->pdata[i], NULL, error))
			return false;
	/* The first member of the current group that could be opened leads it. */
	const struct event *leading = NULL;
	for (guint i = 0; i < session->events->len; i++) {
		struct event *event = session->events->pdata[i];
		if (leading && leading->leader != event->leader)
			leading = NULL;
		if (event->tool || opens_early(event))
			continue;
		if (!open_event(session, event, leading, error))
			return false;
		if (!leading && event->leader && !event->unsupported && !event->is_virtual)
			leading = event;
	}
	semaphores_raise(session->semaphores);
	return true;
}

static gint64 end_of_duration(const struct session *session)
{
	gint64 duration = session->target->duration;
	return duration ? session->started + duration : G_MAXINT64;
}

static void disable_events(void *context)
{
	struct session *session = context;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->lock);
	if (session->halted)
		return;
	session->halted = g_get_monotonic_time();
	if (session->on_switch)
		session->on_switch(session->switch_context, false);
	for (guint i = 0; i < session->events->len; i++) {
		const struct event *event = session->events->pdata[i];
		if (event->attr.disabled)
			event_control(event, PERF_EVENT_IOC_DISABLE, 0, NULL);
	}
	misses_stop(session->events);
}

gint64 session_now(struct session *session)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->lock);
	return session->halted ? session->halted : g_get_monotonic_time();
}

bool session_start(struct session *session, GError **error)
{
	misses_start(session->events);
	for (guint i = 0; i < session->events->len; i++) {
		const struct event *event = session->events->pdata[i];
		if (event->attr.disabled && !event->attr.enable_on_exec &&
		    !event_control(event, PERF_EVENT_IOC_ENABLE, 0, error))
			return false;
	}
	if (session->on_switch)
		session->on_switch(session->switch_context, true);
	session->started = g_get_monotonic_time();
	if (session->workload && !workload_start(session->workload, error))
		return false;
	pid_t command = session->workload ? workload_pid(session->workload) : 0;
	session->watchdog =
		watchdog_new(end_of_duration(session), command, disable_events, session, error);
	return session->watchdog;
}

static bool any_alive(const GArray *tasks, bool whole_process)
{
	for (guint i = 0; tasks && i < tasks->len; i++)
		if (task_is_alive(g_array_index(tasks, pid_t, i), whole_process))
			return true;
	return false;
}

/* Asks /proc now and then, since a pidfd cannot follow a thread before Linux 6.9. */
static bool tasks_have_ended(struct session *session, gint64 now)
{
	const struct session_target *target = session->target;
	if (now < session->next_task_check)
		return false;
	if (session->workload || !session_target_has_tasks(target)) {
		session->next_task_check = G_MAXINT64;
		return false;
	}
	session->next_task_check = now + TASK_CHECK_US;
	return !any_alive(target->processes, true) && !any_alive(target->threads, false);
}

static enum session_wake take_signal(struct session *session)
{
	int number = signals_next();
	if (number == SIGCHLD)
		return session->workload && workload_has_ended(session->workload) ? SESSION_ENDED
										  : SESSION_AWAKE;
	if (number == SIGUSR2 && session->wants_trigger)
		return SESSION_TRIGGER;
	if (number == SIGIO) {
		const char *awaited = probed_files_awaited(session->probed);
		if (!awaited)
			return SESSION_AWAKE;
		if (!session->rewritten)
			session->rewritten = g_strdup(awaited);
	}
	session->signal = number;
	return number ? SESSION_ENDED : SESSION_AWAKE;
}

enum session_wake session_wait(struct session *session, struct pollfd *fds, guint count,
			       gint64 deadline)
{
	gint64 now = g_get_monotonic_time();
	gint64 end = end_of_duration(session);
	if (now >= end || tasks_have_ended(session, now))
		return SESSION_ENDED;

	gint64 until = MIN(MIN(deadline, end), session->next_task_check);
	gint64 left = CLAMP(until - now, 0, G_TIME_SPAN_DAY);
	struct timespec timeout = { left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000 };
	g_autofree struct pollfd *all = g_new0(struct pollfd, count + 2);
	for (guint i = 0; i < count; i++)
		all[i] = (struct pollfd){ fds[i].fd, fds[i].events };
	all[count] = (struct pollfd){ signals_hold(), POLLIN };
	all[count + 1] =
		(struct pollfd){ session->hotplug ? hotplug_descriptor(session->hotplug) : -1,
				 POLLIN };
	ppoll(all, count + 2, &timeout, NULL);
	if (all[count + 1].revents)
		cpus_follow(session);
	for (guint i = 0; i < count; i++)
		fds[i].revents = all[i].revents;
	if (all[count].revents)
		return take_signal(session);
	return g_get_monotonic_time() >= end ? SESSION_ENDED : SESSION_AWAKE;
}

void session_halt(struct session *session)
{
	g_clear_pointer(&session->watchdog, watchdog_free);
	disable_events(session);
}

void session_stop(struct session *session)
{
	session_halt(session);
	session->stopped = session->halted;
	cpus_check(session);
	heirs_check(session->heirs);
	semaphores_check(session->semaphores);
}

int session_exit_status(const struct session *session)
{
	if (session->signal == SIGINT || session->signal == SIGTERM)
		return 0;
	if (session->signal)
		return EXIT_SIGNAL_BASE + session->signal;
	return session->workload ? workload_exit_status(session->workload) : 0;
}
