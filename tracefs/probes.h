/* Lists, adds and deletes the kernel's kprobe and uprobe events. */
#pragma once

#include "tracefs/definition.h"
#include "tracefs/events.h"
#include "tracefs/tracefs.h"

/* Whether probes of @kind can be added. If not, names the privilege or kernel option. */
bool tracefs_check_writable(const tracefs *fs, enum probe_kind kind, GError **error);

/*
 * A probe_def for each installed probe: kprobes, then uprobes, in the kernel's order. A uprobe that
 * was added through a link has its real path again. A kprobe's raw address may be a hash.
 */
GPtrArray *tracefs_list_probes(const tracefs *fs, GError **error);
/*
 * The struct event_name of each dynamic event: those probes, and fprobes, event probes and
 * synthetic events. For clashes with static events too, ask tracefs_event_exists().
 */
GArray *tracefs_list_dynamic_events(const tracefs *fs, GError **error);

/*
 * Checks and adds all of @defs, or none. Definitions with one name become one event; a name that
 * exists already is ERROR_EXISTS. SIGINT, SIGTERM, SIGHUP and SIGQUIT are held meanwhile in the
 * calling thread: one of them undoes the work, is then delivered, and gives ERROR_INTERRUPTED.
 */
bool tracefs_add_probes(tracefs *fs, const GPtrArray *defs, GError **error);
/* The same, but goes on without an optional probe whose place the kernel refuses. It then sets the
 * element of @skipped that has the index of the definition. */
bool tracefs_add_probes_or_skip(tracefs *fs, const GPtrArray *defs, bool *skipped, GError **error);

/*
 * Deletes the kprobe and uprobe events @names (struct event_name), each with all its sites. Deletes
 * none if one is missing or can be seen to be in use. An open perf event cannot be seen: then the
 * others are still deleted and the error is ERROR_BUSY. Those that went are added to @removed,
 * which comes from event_names_new() and may be NULL.
 */
bool tracefs_delete_events(tracefs *fs, const GArray *names, GArray *removed, GError **error);
