/* One event to count or sample, before and after it is opened. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "tracefs/tracefs.h"

/* Values that kp measures itself. */
enum event_tool {
	EVENT_TOOL_NONE,
	EVENT_TOOL_DURATION,
	EVENT_TOOL_USER_TIME,
	EVENT_TOOL_SYSTEM_TIME,
};

enum {
	EVENT_READ_WORDS = 3 /* The count, and the most that kp's read formats add to it. */
};

struct event_descriptor {
	int fd; /* -1 if the thread had gone, or the CPU is offline. */
	int cpu;
	uint64_t id; /* What its samples carry. */
	/* After event_reopen(): the id that the kernel writes, which readers must turn into `id`.
	 */
	uint64_t new_id;
	uint64_t earlier[EVENT_READ_WORDS]; /* What those that it replaced had counted. */
};

/* A temporary probe is shown, and recorded, under another name than it has in tracefs. */
struct event_tracepoint {
	char *group, *name;
	char *kernel_group, *kernel_name;
	char *format; /* The text of its format file, with @name in it. */
	char *schema; /* From schema_format(), if kp makes the event's hits itself; or NULL. */
};

/* Where the count of an event comes from, if BPF keeps it. */
struct event_counter {
	/* The hits so far on @cpu, or with -1 on all. NULL for an event that perf counts. */
	uint64_t (*read)(const void *context, unsigned index, int cpu);
	const void *context;
	unsigned index;
	const struct event *clock; /* Of a virtual event: the one that tells how long it ran. */
};

/* Strings are owned. */
struct event {
	char *name; /* As shown, modifiers included. */
	struct perf_event_attr attr;
	enum event_tool tool;
	struct event_tracepoint tracepoint; /* All NULL for any other kind of event. */
	char *filter;			    /* For the kernel, or NULL. */
	char *site_filter; /* The same for the conditions of its sites: events/site_condition.h. */
	char *cgroup;	   /* As typed, or NULL. */
	struct event *leader; /* Of its {group}, maybe itself; or NULL. */
	char *unit;	      /* NULL for a plain count. */
	double scale;	      /* From a count to that unit. */
	bool levels_chosen;   /* By u, k or h. */
	/* It is on a function whose inlined copies are unknown, so a count of 0 proves nothing. */
	bool may_lack_copies;
	bool is_helper;	 /* It serves others: on every CPU, whatever the target, with no stack. */
	bool has_stack;	 /* Its samples have a call chain, even if it is a helper. */
	bool is_implied; /* It was not named, but belongs to one that was. */
	bool runs_last;	 /* Its hit comes after those of other probes on the same instruction. */
	/*
	 * It is opened on every online CPU for all tasks, whatever the target. It is never
	 * inherited, is enabled at session_start(), and is left alone when CPUs come and go.
	 */
	bool is_cpu_wide;

	/* The two sides of a temporary probe: see capture/capture.h. */
	bool is_temporary; /* It shows the hits of one. */
	bool is_virtual;   /* It is never opened, as kp makes its samples. */
	uint64_t virtual_id, virtual_hits;
	struct event_counter counter;
	bool is_hidden; /* It only makes a probe fire, and is neither shown nor recorded. */
	const struct event *stands_for; /* Of a hidden one: what its losses are put down to. */

	GArray *descriptors;	   /* struct event_descriptor: by CPU, then by thread. */
	const struct event *group; /* The one that it was opened with, or NULL. */
	GArray *offline_cpus; /* int: where it may fail to open, as they have not been seen online.
			       */
	GArray *late_cpus;    /* int: those that ran for a while without it, having come online. */
	/* Where the kernel does not count losses: the samples so far, and their periods. */
	uint64_t samples, sampled_period;
	uint64_t missed;    /* Once stopped: hits, in any task, that its kprobes could not take. */
	bool unsupported;   /* This machine cannot count it. */
	bool may_lack_hits; /* Once stopped: see events/heirs.h. */
	char *doubt; /* Why its count may be too low, in words that follow its name; or NULL. */
};

struct event *event_new(const char *name, uint32_t type, uint64_t config);
/* The event @kernel_group:@kernel_name of tracefs, to be shown as @group:@name. */
struct event *event_new_tracepoint(const tracefs *fs, const char *kernel_group,
				   const char *kernel_name, const char *group, const char *name,
				   GError **error);
void event_free(struct event *event);
typedef struct event owned_event;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_event, event_free)
/* An empty array that owns the events put in it. */
GPtrArray *event_array_new(void);
/* Those of @events that are not hidden, borrowed. */
GPtrArray *event_array_shown(const GPtrArray *events);
/* Each of the open @events by the ids of its samples (uint64_t *), until they are closed. */
GHashTable *event_array_index(const GPtrArray *events);

static inline struct event_descriptor *event_descriptor(const struct event *event, guint index)
{
	return &g_array_index(event->descriptors, struct event_descriptor, index);
}

static inline bool event_is_tracepoint(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT;
}

/* Reads a descriptor as its read_format says. What cannot be read is 0; false sets errno. */
bool event_read(const struct event *event, guint index, uint64_t words[EVENT_READ_WORDS]);
/* Whether the open @event has had no hit, and yet its function may have been called. */
bool event_zero_is_unsure(const struct event *event);
/* Replaces the event's doubt. */
void event_set_doubt(struct event *event, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A kprobe or a uprobe. */
bool event_is_probe(const struct event *event);
/* cpu-clock or task-clock. */
bool event_is_clock(const struct event *event);
/* Joins @more to the owned *@filter, which may be NULL, with &&. */
void filter_narrow(char **filter, const char *more);
/* The names of a tracepoint's own fields, without the common ones. */
GPtrArray *event_field_names(const struct event *event);
void event_close(struct event *event);
