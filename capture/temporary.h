/*
 * Probes that last for one run of kp.
 *
 * They live in a group of their own, kp_tmp_N, and their owner holds a lock on byte N of a tracefs
 * file. The kernel drops that lock however kp ends, and shows it in every namespace, so a later kp
 * can tell what a killed one left from what a running one needs.
 */
#pragma once

#include "events/event.h"

#define TEMPORARY_GROUP_PREFIX "kp_tmp_"

typedef struct temporary_probes temporary_probes;

/* Adds nothing yet. @fs must outlive the result. */
temporary_probes *temporary_probes_new(tracefs *fs);
/*
 * Adds all of @defs (probe_def), or none, and appends an event for each of their names to @events,
 * in order. The events are shown under those names. From here on signals are held: see
 * events/signals.h.
 */
bool temporary_probes_add(temporary_probes *probes, const GPtrArray *defs, GPtrArray *events,
			  GError **error);
/* With @skipped as in tracefs_add_probes_or_skip(). A name that has no probe left gets no event. */
bool temporary_probes_add_or_skip(temporary_probes *probes, const GPtrArray *defs, bool *skipped,
				  GPtrArray *events, GError **error);
/* Removes the probes, whose events must be closed, and frees @probes, which may be NULL. */
bool temporary_probes_end(temporary_probes *probes, GError **error);

/* Removes those whose owner has gone, as far as this user may. Returns how many events went. */
guint temporary_probes_sweep(tracefs *fs);
