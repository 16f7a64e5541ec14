/* What every event has counted, on each CPU and thread, from the start up to one moment. */
#pragma once

#include "events/session.h"

struct count {
	uint64_t value;
	uint64_t enabled, running; /* In nanoseconds. They differ when counters take turns. */
};

struct counts {
	GPtrArray *events;
	GArray *cpus;	      /* int; only -1 if tasks were counted wherever they ran. */
	guint threads;	      /* How many. */
	struct count *values; /* By event, CPU and thread. */
	uint64_t time;	      /* Nanoseconds since the start. */
	bool is_final;
	bool has_usage; /* The command has ended, after this much CPU time: */
	uint64_t user_time, system_time;
};

/* All zeros. It shares @events and @cpus. */
struct counts *counts_new(GPtrArray *events, GArray *cpus, guint threads);
struct counts *counts_copy(const struct counts *from);
void counts_free(struct counts *counts);
typedef struct counts owned_counts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_counts, counts_free)

static inline struct count *counts_at(const struct counts *counts, guint event, guint cpu,
				      guint thread)
{
	return &counts->values[((size_t)event * counts->cpus->len + cpu) * counts->threads +
			       thread];
}

/* Takes the counts at the end of each interval, and the final ones. */
typedef bool (*counts_consumer)(void *context, const struct counts *counts, GError **error);
