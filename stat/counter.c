#include "stat/counter.h"

#include <errno.h>

#include "base/error.h"

enum {
	NS_PER_US = 1000
};

bool counter_open(struct session *session, GError **error)
{
	for (guint i = 0; i < session->events->len; i++) {
		struct event *event = session->events->pdata[i];
		if (event->attr.sample_period) {
			error_set(error, ERROR_USAGE,
				  "'%s' has a period or frequency, but is only counted",
				  event->name);
			return error_hint(error, "Leave the term out, or use kp record.");
		}
		/* Laid out as struct count. */
		event->attr.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* Readers of a recording with several events insist on this. */
		event->attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	}
	return session_open(session, error);
}

static uint64_t nanoseconds(struct timeval time)
{
	return ((uint64_t)time.tv_sec * G_USEC_PER_SEC + (uint64_t)time.tv_usec) * NS_PER_US;
}

static void read_clocks(struct session *session, struct counts *counts)
{
	counts->time = (uint64_t)(session_now(session) - session->started) * NS_PER_US;
	counts->has_usage = counts->is_final && session_watches_command(session) &&
			    workload_has_ended(session->workload);
	if (counts->has_usage) {
		counts->user_time = nanoseconds(workload_usage(session->workload)->ru_utime);
		counts->system_time = nanoseconds(workload_usage(session->workload)->ru_stime);
	}
}

static struct count read_tool(const struct counts *counts, enum event_tool tool)
{
	if (tool == EVENT_TOOL_DURATION)
		return (struct count){ counts->time, counts->time, counts->time };
	uint64_t value = tool == EVENT_TOOL_USER_TIME ? counts->user_time : counts->system_time;
	return counts->has_usage ? (struct count){ value, counts->time, counts->time }
				 : (struct count){ 0 };
}

/* An event that never ran is shown, and stored, as not counted. */
static void uncount_if_zero(struct count *values, guint count)
{
	for (guint i = 0; i < count; i++)
		if (values[i].value)
			return;
	memset(values, 0, count * sizeof(*values));
}

static bool read_counts(struct session *session, struct counts *counts, GError **error)
{
	/* A task's time on other CPUs counts as enabled, and must not be made up for by scaling. */
	bool leaves_cpus_out = session->target->cpus && session_target_has_tasks(session->target);
	read_clocks(session, counts);
	for (guint i = 0; i < counts->events->len; i++) {
		const struct event *event = counts->events->pdata[i];
		const struct event *opened = event->counter.clock ? event->counter.clock : event;
		struct count *values = counts_at(counts, i, 0, 0);
		if (event->tool)
			values[0] = read_tool(counts, event->tool);
		/* A pinned event that found no counter reads as empty, and stays not counted. */
		for (guint j = 0; j < opened->descriptors->len; j++) {
			uint64_t words[EVENT_READ_WORDS];
			if (!event_read(opened, j, words))
				return error_set_errno(
					error, errno, "cannot read the count of '%s'", event->name);
			values[j] = (struct count){ words[0], words[1], words[2] };
			if (leaves_cpus_out)
				values[j].enabled = values[j].running;
		}
		const struct event_counter *counter = &event->counter;
		for (guint j = 0; counter->read && j < counts->cpus->len; j++)
			counts_at(counts, i, j, 0)->value =
				counter->read(counter->context, counter->index,
					      g_array_index(counts->cpus, int, j));
		if (event->may_lack_copies)
			uncount_if_zero(values, opened->descriptors->len);
	}
	return true;
}

bool counter_run(struct session *session, gint64 interval, counts_consumer consume, void *context,
		 GError **error)
{
	g_autoptr(GPtrArray) shown = event_array_shown(session->events);
	g_autoptr(owned_counts) now = counts_new(shown, session->cpus, session->threads->len);
	if (!session_start(session, error))
		return false;
	gint64 deadline = interval ? session->started + interval : G_MAXINT64;
	while (session_wait(session, NULL, 0, deadline) != SESSION_ENDED) {
		gint64 late = g_get_monotonic_time() - deadline;
		if (!interval || late < 0)
			continue;
		deadline += (late / interval + 1) * interval;
		if (!read_counts(session, now, error) || !consume(context, now, error)) {
			session_halt(session);
			return false;
		}
	}
	session_stop(session);
	now->is_final = true;
	return read_counts(session, now, error) && consume(context, now, error);
}
