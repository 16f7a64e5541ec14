/*
 * A thread that notices the end of a run while kp cannot, as when it is blocked on a full pipe.
 * It takes no signal and reaps no child, so the main thread still finds out in its usual way.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct watchdog watchdog;

/*
 * Calls @on_end once, from its own thread: at the monotonic time @deadline, when the child @command
 * (0 for none) exits, or when SIGINT, SIGTERM or SIGHUP is waiting. Signals must be held.
 */
watchdog *watchdog_new(gint64 deadline, pid_t command, void (*on_end)(void *context), void *context,
		       GError **error);
/* Once this has returned, @on_end is not running and will not be called. */
void watchdog_free(watchdog *dog);
