/*
 * Keeps uprobes working in the children of a target.
 *
 * The kernel leaves a uprobe's breakpoint only in the processes that its events were made for. But
 * the scheduler trades the inherited events of related tasks, to switch faster, and a task that
 * exits takes along those that it holds. A child whose event goes that way loses all later hits.
 * From Linux 6.12 the trading can be turned off. Before, kp can only tell that it may have
 * happened.
 */
#pragma once

#include "events/event.h"

typedef struct heirs heirs;

/* Before @events are opened on @threads (pid_t), to be inherited. NULL if none is a probe. */
heirs *heirs_new(const GPtrArray *events, const GArray *threads);
/* At the end: sets `may_lack_hits` in the events that are in doubt. */
void heirs_check(const heirs *watched);
void heirs_free(heirs *watched);
