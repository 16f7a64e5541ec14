/* perf_event_open, with the reason when it fails. */
#pragma once

#include "events/event.h"

/*
 * Opens @event for each of @cpus (int; -1 is any) and @threads (pid_t; -1 is all), and sets its
 * filter. @group is the open event to schedule it with, or NULL. An event that this machine lacks
 * is ERROR_UNSUPPORTED. What an older kernel does not know is taken out of the attr, and a
 * counter that may not watch the kernel becomes NAME:u, as in perf.
 */
bool event_open(struct event *event, const GArray *cpus, const GArray *threads,
		const struct event *group, GError **error);
/*
 * Replaces the descriptor on @cpu of an @event that is open for all tasks, after its group's
 * leader. Returns the new one, or -1.
 */
int event_reopen(struct event *event, int cpu);
/* An ioctl on each of its descriptors. */
bool event_control(const struct event *event, unsigned long request, unsigned long argument,
		   GError **error);
/* Whether this machine has the event, as far as this user can tell. */
bool event_is_available(const struct event *event);
