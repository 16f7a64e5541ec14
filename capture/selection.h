/* Which samples a command looks at. */
#pragma once

#include "perfdata/sample_filter.h"
#include "symbols/machine.h"

/* All zeros selects everything. Each set holds strings, or is NULL. */
struct selection {
	GHashTable *comms, *dsos, *symbols;
	GHashTable *pids, *tids; /* Of integers. */
	GArray *cpus;
	const char *time; /* As typed; selection_bind() makes `spans` of it. */
	GArray *spans;
	char *condition; /* Of all --filter options; selection_bind() makes `filter` of it. */
	sample_filter *filter;
};

void selection_clear(struct selection *selection);

/* Adds the comma-separated @list, where file://PATH stands for that file's lines. */
bool selection_add_names(GHashTable **set, const char *option, const char *list, GError **error);
bool selection_add_ids(GHashTable **set, const char *option, const char *list, GError **error);
/* Samples must pass @text, and any filter that was added before. */
bool selection_add_filter(struct selection *selection, const char *text, GError **error);
/* Works out the times and the filter, and checks that @input has what the selection goes by. */
bool selection_bind(struct selection *selection, const recording *input, GError **error);

/* By CPU and time. Percentages are of the samples that pass this. */
bool selection_has_moment(const struct selection *selection, const struct sample *sample);
bool selection_has_thread(const struct selection *selection, const struct thread *thread);
bool selection_has_frame(const struct selection *selection, const struct frame *frame);
/* By the filter, which counts the samples that it could not test. */
bool selection_has_values(const struct selection *selection, const struct recorded_event *event,
			  const struct sample *sample, const struct thread *thread);

/* The one name in @set; NULL if there are none or several. */
const char *selection_only_name(GHashTable *set);
