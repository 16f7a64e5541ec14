/* Records for what was there before the events were: the kernel only reports changes. */
#pragma once

#include "events/ring.h"
#include "events/session.h"

/*
 * Hands over the maps of the kernel and its modules, and the names and maps of the tasks that
 * @session watches: as much of those as the attr @tracker would have been told.
 */
bool existing_report(const struct session *session, const struct perf_event_attr *tracker,
		     record_consumer consume, void *context, GError **error);
