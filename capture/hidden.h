/* Marks an event as one that only serves those which users see. */
#pragma once

#include "capture/state.h"

/* Warnings about @event then go by the name that the user knows for @table. */
void capture_hide_event(const struct capture *capture, struct event *event,
			const struct hit_table *table);
/* Adds an event that takes no hit for each plan of @requests that has an `enabler`. */
bool capture_add_enablers(struct capture *capture, const GPtrArray *requests, GError **error);
/* Appends a @record of @event that is no hit of a hidden one, under an id that readers know. */
void capture_pass_on(const struct event *event, const struct perf_event_header *record,
		     GByteArray *out);
