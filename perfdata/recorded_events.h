/* The events of a recording, and which of them an id belongs to. */
#pragma once

#include "perfdata/cursor.h"
#include "perfdata/format.h"
#include "perfdata/tracepoint.h"

enum {
	RECORDED_EVENTS_MOST = 65535,
	RECENT_IDS = 256,
};

struct recorded_event {
	struct perf_event_attr attr;
	unsigned index;
	char *name; /* Safe to show. Made up from the attr if the recording has none. */
	bool is_named;
	char *unit;			     /* Safe to show; NULL if there is none. */
	double scale;			     /* 1 unless the recording says otherwise. */
	GArray *ids;			     /* uint64_t */
	const struct tracepoint *tracepoint; /* NULL for other types, or if the format is lost. */
};

struct recorded_events {
	GPtrArray *list; /* struct recorded_event, in the recording's order. */
	GHashTable *by_id;
	/* By the id's low bits. Every sample is looked up, and ids are mostly consecutive. */
	struct recent_id {
		uint64_t id;
		struct recorded_event *event;
	} recent[RECENT_IDS];
	tracepoint_set *tracepoints;
};

void recorded_events_init(struct recorded_events *events);
void recorded_events_clear(struct recorded_events *events);

/* @attr may be shorter or longer than this build's struct. False if there are too many events. */
bool recorded_events_add(struct recorded_events *events, struct bytes attr, struct cursor ids);
/* Each takes in a feature or record that says more about the events. */
bool recorded_events_read_formats(struct recorded_events *events, struct bytes tracing_data,
				  GError **error);
void recorded_events_read_names(struct recorded_events *events, struct cursor *event_desc);
void recorded_events_update(struct recorded_events *events,
			    const struct perf_record_event_update *update);

/* NULL if no event has @id. */
struct recorded_event *recorded_events_find(const struct recorded_events *events, uint64_t id);
/* Whether @event only carries side-band records, such as maps and names. */
bool recorded_event_is_dummy(const struct recorded_event *event);
/* Whether its samples are those of perfdata/off_cpu.h. Older ones of that name are ordinary. */
bool recorded_event_is_off_cpu(const struct recorded_event *event);
