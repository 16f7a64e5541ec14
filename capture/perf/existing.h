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

/* The kernel writes no record when a module comes or goes, so kp compares lists. */
struct known_modules {
	GArray *list;  /* struct loaded_module; NULL if none are followed. */
	uint64_t time; /* Of the newest record that had been read when the list was made. */
};

/*
 * Hands over maps for what has changed since @known, and brings that up to date. Call it after
 * reading the rings, with the time of their @newest record, and before the round ends.
 */
bool existing_report_modules(struct known_modules *known, uint64_t newest,
			     const struct perf_event_attr *tracker, record_consumer consume,
			     void *context, GError **error);
