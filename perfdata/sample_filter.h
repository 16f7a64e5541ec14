/* Applies a --filter to samples, by the fields of their events and by what every sample has. */
#pragma once

#include "perfdata/sample.h"
#include "perfdata/tracepoint.h"
#include "value/predicate.h"

/* The hits that a filter dropped without having all that it tests. */
struct filter_skips {
	uint64_t faults;
	uint64_t tail_calls; /* They have no result or duration. */
	uint64_t others;     /* A value was unavailable, unseen or missing. */
};

typedef struct sample_filter sample_filter;

sample_filter *sample_filter_new(const char *text, GError **error);
void sample_filter_free(sample_filter *chooser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample_filter, sample_filter_free)

/*
 * Fits the filter to @tracepoints, where NULL stands for any other type of event. Refuses a name
 * that none of them has, saying that @owner lacks it.
 */
bool sample_filter_bind(sample_filter *chooser, const GPtrArray *tracepoints, const char *owner,
			GError **error);
/* A sample of an event that the filter was not bound to fails. */
bool sample_filter_match(sample_filter *chooser, const struct tracepoint *tracepoint,
			 const struct sample *sample, const char *comm);
/* Whether the filter tests a field that the hits of @one have, and those of @other lack. */
bool sample_filter_needs(const sample_filter *chooser, const struct tracepoint *one,
			 const struct tracepoint *other);
struct filter_skips sample_filter_skips(const sample_filter *chooser);

/*
 * What a filter can test in the hits of @tracepoint, which may be NULL: a struct field for each of
 * its fields, in their order, and then those of fields_add_common().
 */
GArray *tracepoint_list_fields(const struct tracepoint *tracepoint);
/* Appends comm, cpu, pid, tid and common_pid. One whose name is taken already gets no name. */
void fields_add_common(GArray *fields);
