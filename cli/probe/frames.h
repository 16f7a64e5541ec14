/* kp probe -L, for a frame of a crash or a whole stack trace. */
#pragma once

#include "cli/probe/actions.h"

/* Appends a line of source, made printable. */
void probe_append_source(GString *out, const char *text);

/* Whether -L was given one of those, and not a range. */
bool probe_names_frames(const char *text);
/*
 * Prints them, or with --json adds them to @document. A frame that has no line for a reason that
 * the user can mend is shown with that reason, and clears @is_complete.
 */
bool probe_show_frames(const struct probe_request *request, const struct probe_item *item,
		       json_object *document, bool *is_complete, GError **error);
