/* Events from tracefs, by name. */
#pragma once

#include "events/event.h"

/* Appends what matches in tracefs, which may be nothing. */
bool tracepoints_find(const tracefs *fs, const char *group, const char *name, GPtrArray *events,
		      GError **error);
/* Sets the error for globs that matched nothing, with the nearest names. Returns false. */
bool tracepoints_refuse(const tracefs *fs, const char *group, const char *name, GError **error);
