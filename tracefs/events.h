/* The trace events that exist now: tracepoints, probes and the rest. */
#pragma once

#include <stdint.h>

#include "tracefs/tracefs.h"

struct event_name {
	char *group;
	char *event;
};

/* An empty array of struct event_name that owns its strings. */
GArray *event_names_new(void);
bool event_names_contain(const GArray *names, const char *group, const char *event);
/* Adds a copy, unless it is there already. */
void event_names_add(GArray *names, const char *group, const char *event);

/* The struct event_name of each event that matches both globs, sorted. It may be empty. */
GArray *tracefs_list_events(const tracefs *fs, const char *group_glob, const char *event_glob,
			    GError **error);
bool tracefs_event_exists(const tracefs *fs, const char *group, const char *event);
/* For perf_event_attr.config. Ids are reused, so never store one. */
bool tracefs_event_id(const tracefs *fs, const char *group, const char *event, uint64_t *id,
		      GError **error);
/* These three return text for libtraceevent. @size may be NULL. */
char *tracefs_event_format(const tracefs *fs, const char *group, const char *event, size_t *size,
			   GError **error);
char *tracefs_header_page(const tracefs *fs, size_t *size, GError **error);
char *tracefs_header_event(const tracefs *fs, size_t *size, GError **error);

/*
 * From "GROUP/EVENT" of each kprobe event to how many hits (uint64_t *) it has missed since it was
 * defined.
 */
GHashTable *tracefs_list_misses(const tracefs *fs);
