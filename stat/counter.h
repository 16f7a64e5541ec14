/* Counts a session's events. */
#pragma once

#include "stat/counts.h"

/* Opens the events of @session, which is in SESSION_COUNT mode. */
bool counter_open(struct session *session, GError **error);
/* Starts it, and hands over the counts every @interval microseconds (0: never) and at its end. */
bool counter_run(struct session *session, gint64 interval, counts_consumer consume, void *context,
		 GError **error);
