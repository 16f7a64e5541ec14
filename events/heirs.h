/*
 * Keeps uprobes working in the children of a target.
 *
 * A uprobe's breakpoint stays only in the processes that its events were made for. But the
 * scheduler trades the inherited events of related tasks, to switch faster, and a task that exits
 * takes along those that it holds. A child whose event goes that way loses all later hits
 * (perf_event_context_sched_out() and __uprobe_perf_filter()).
 *
 * From Linux 6.12, one inherited event turns the trading off. Before that, an event that is not
 * inherited turns it off only for the tasks that the target starts itself, and not for theirs. The
 * one other thing that keeps a breakpoint is an event for all tasks, which plants it in every
 * process that maps the file. Those are not counted, but each of their hits costs them a trap. So
 * kp opens that event:
 *
 *   at the start         if no other process runs the file, or the command is one that forks
 *   at the first fork    otherwise; if the child starts a task before kp has reacted, kp warns
 *   never                for a probe that could harm a process that is not the target
 */
#pragma once

#include "events/session_state.h"

typedef struct heirs heirs;

/* Before the events of @session are opened, to be inherited. NULL if none is a probe. */
heirs *heirs_new(const struct session *session);
/* At the end: sets `may_lack_hits` in the events that are in doubt. */
void heirs_check(heirs *watched);
void heirs_free(heirs *watched);
