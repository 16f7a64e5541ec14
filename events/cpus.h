/* Which CPUs a run covers, and what it does about those that come online while it lasts. */
#pragma once

#include "events/session_state.h"

/* Fills in the lists of CPUs of a new @session. Fails if its target names one that is offline. */
bool cpus_list(struct session *session, GError **error);
/*
 * For a session on whole CPUs: opens its events again on those that have come online, and notes the
 * gap in their `late_cpus`. Once the events are off, it only notes it.
 */
void cpus_follow(struct session *session);
/* At the end: adds to `late_cpus` the online CPUs on which an event was never open. */
void cpus_check(struct session *session);
