/*
 * One run: events opened on a target, from start to end. Counting, sampling and BPF all drive it
 * the same way, and may do their own work between any two steps:
 *
 *   session_new    forks the command, held, and lists the CPUs and threads
 *   session_open   checks the files of uprobes, and opens the events, disabled
 *   session_start  enables them and lets the command go
 *   session_wait   until it says SESSION_ENDED
 *   session_stop   disables them; they can still be read
 *   session_free   closes them, and ends a command that still runs; after `rewritten`, waits for it
 */
#pragma once

#include <poll.h>

#include "events/session_state.h"

enum session_wake {
	SESSION_AWAKE,	 /* The deadline came, or a descriptor is ready. */
	SESSION_TRIGGER, /* SIGUSR2, if `wants_trigger` is set. */
	SESSION_ENDED,	 /* The command or the tasks ended, time is up, or a signal came. */
};

/* @target must outlive the session. From here on signals are held: see events/signals.h. */
struct session *session_new(GPtrArray *events, const struct session_target *target,
			    enum session_mode mode, GError **error);
void session_free(struct session *session);
typedef struct session owned_session;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_session, session_free)

bool session_open(struct session *session, GError **error);
bool session_start(struct session *session, GError **error);
/* @deadline is by g_get_monotonic_time(), or G_MAXINT64. @fds may be NULL. */
enum session_wake session_wait(struct session *session, struct pollfd *fds, guint count,
			       gint64 deadline);
/* The events may be off already: they stop on time even if the caller is blocked. */
void session_stop(struct session *session);
/* Only disables the events: for a run that has failed, before `switch_context` is freed. */
void session_halt(struct session *session);
/* The time by g_get_monotonic_time(), which stands still once the events are off. */
gint64 session_now(struct session *session);
/* The command's, if it ended by itself. Ending a run with SIGINT or SIGTERM is no failure. */
int session_exit_status(const struct session *session);
