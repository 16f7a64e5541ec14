/* Checks that events count what happened, for as long as they were enabled. */
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "events/open.h"
#include "selftest/suite.h"
#include "stat/counts.h"

#define OPENAT "syscalls:sys_enter_openat"

enum {
	MARK_BASE = 1 << 24, /* Plus a pid: a descriptor that no other process opens files in. */
	PAUSE_US = 2000,
};

/* @mode is an option of @command that says what to watch. */
static GPtrArray *watch_opens(struct trial *trial, const char *command, const char *mode,
			      GError **error)
{
	g_autofree char *mark = g_strdup_printf("%d", MARK_BASE + getpid());
	g_autofree char *filter = g_strconcat("dfd == ", mark, NULL);
	return trial_parse_lines(trial_kp(trial, error, command, "--json", mode, "-e", OPENAT,
					  "--filter", filter, "--", SUBJECT, "opens", mark, NULL),
				 error);
}

static bool count_opens(struct trial *trial, const char *mode, GError **error)
{
	g_autoptr(GPtrArray) rows = watch_opens(trial, "stat", mode, error);
	return rows && trial_expect("the number of counts", rows->len, 1, error) &&
	       trial_expect("the count", trial_number(rows->pdata[0], "/counter-value"),
			    SUBJECT_CALLS, error);
}

static bool check_opens_of_task(struct trial *trial, GError **error)
{
	return count_opens(trial, "--no-inherit", error);
}

static bool check_opens_on_cpus(struct trial *trial, GError **error)
{
	return count_opens(trial, "--all-cpus", error);
}

static bool check_open_fields(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) hits = watch_opens(trial, "trace", "--no-inherit", error);
	return trial_expect_series(hits, "/fields/dfd", MARK_BASE + getpid(), 0, SUBJECT_CALLS,
				   error);
}

const struct suite openat_suite = {
	"Detecting openat",
	(const struct check[]){
		{ "Calls of one process", NEED_SYSCALLS | NEED_FIELDS | NEED_SUBJECT,
		  check_opens_of_task },
		{ "Calls on all CPUs", NEED_SYSCALLS | NEED_CPU_EVENTS | NEED_SUBJECT,
		  check_opens_on_cpus },
		{ "The fields of each call", NEED_SYSCALLS | NEED_FIELDS | NEED_SUBJECT,
		  check_open_fields },
		{ 0 },
	},
};

static bool pause_and_read(const struct event *event, struct count *count, GError **error)
{
	g_usleep(PAUSE_US);
	return read(event_descriptor(event, 0)->fd, count, sizeof(*count)) == sizeof(*count) ||
	       error_set_errno(error, errno, "cannot read the count");
}

/* A software event never waits for a counter, so it runs for all the time that it is enabled. */
static bool check_times(int cpu, pid_t thread, GError **error)
{
	g_autoptr(owned_event) event =
		event_new("cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	event->attr.disabled = true;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct count before, during, after, later;
	if (!trial_open_event(event, cpu, thread, error) ||
	    !pause_and_read(event, &before, error) ||
	    !event_control(event, PERF_EVENT_IOC_ENABLE, 0, error) ||
	    !pause_and_read(event, &during, error) ||
	    !event_control(event, PERF_EVENT_IOC_DISABLE, 0, error) ||
	    !pause_and_read(event, &after, error) || !pause_and_read(event, &later, error))
		return false;
	if (!during.enabled)
		return error_set(error, ERROR_BAD_DATA,
				 "no time passes while the event is enabled");
	return trial_expect("the time before it is enabled", (int64_t)before.enabled, 0, error) &&
	       trial_expect("the running time", (int64_t)after.running, (int64_t)after.enabled,
			    error) &&
	       trial_expect("the time after it is disabled", (int64_t)later.enabled,
			    (int64_t)after.enabled, error);
}

static bool check_thread_times(G_GNUC_UNUSED struct trial *trial, GError **error)
{
	return check_times(-1, 0, error);
}

static bool check_cpu_times(G_GNUC_UNUSED struct trial *trial, GError **error)
{
	return check_times(sched_getcpu(), -1, error);
}

static bool check_command_times(struct trial *trial, GError **error)
{
	enum {
		ALL_PERCENT = 100
	};
	g_autoptr(GPtrArray) rows =
		trial_parse_lines(trial_kp(trial, error, "stat", "--json", "-e", "task-clock",
					   SUBJECT, "calls", NULL),
				  error);
	if (!rows || !trial_expect("the number of counts", rows->len, 1, error))
		return false;
	if (trial_number(rows->pdata[0], "/event-runtime") <= 0)
		return error_set(error, ERROR_BAD_DATA,
				 "the command's exec did not enable the event");
	return trial_expect("the percentage of time that it ran",
			    trial_number(rows->pdata[0], "/pcnt-running"), ALL_PERCENT, error);
}

const struct suite times_suite = {
	"Enabled and running times",
	(const struct check[]){
		{ "Times of a thread", NEED_EVENTS, check_thread_times },
		{ "Times of a CPU", NEED_CPU_EVENTS, check_cpu_times },
		{ "Times of a command, from its exec", NEED_EVENTS | NEED_SUBJECT,
		  check_command_times },
		{ 0 },
	},
};
