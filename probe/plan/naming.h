/* Gives the events of plans names that are free. */
#pragma once

#include "probe/plan/plan.h"
#include "tracefs/tracefs.h"

typedef struct event_namer event_namer;

/*
 * Avoids the events in @fs, which may be NULL; hold tracefs_lock() until the probes are added.
 * With @force a name that is taken gets a number; without, it is ERROR_EXISTS.
 */
event_namer *event_namer_new(tracefs *fs, bool force);
void event_namer_free(event_namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_namer, event_namer_free)

/*
 * Sites with the same arguments share an event where the kernel allows it (@append). Each other
 * set becomes a sibling, NAME_1 and so on, and a note says so. Later plans avoid all these names.
 */
bool event_namer_apply(event_namer *namer, probe_plan *plan, bool append, GError **error);
