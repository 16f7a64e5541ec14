/*
 * The text of -e:
 *
 *   LIST  = ITEM { "," ITEM }
 *   ITEM  = EVENT | [NAME] "{" EVENT { "," EVENT } "}" [":" MODIFIERS]
 *   EVENT = ( BUILTIN | ["%"] GLOB ":" GLOB ["@" FILE] ) [TERMS] [[":"] MODIFIERS]
 *   TERMS = "/" TERM { "," TERM } "/"
 *   TERM  = "period=" N | "freq=" N | "name=" TEXT
 */
#pragma once

#include "events/event.h"

enum {
	EVENT_TEXT_MOST_BYTES = 65536,
	EVENTS_MOST = 8192,
};

/* Appends the events that match both globs to @events: at least one, or it fails. */
typedef bool (*tracepoint_finder)(void *context, const char *group, const char *name,
				  GPtrArray *events, GError **error);

/* Appends the events of @text to @events, from event_array_new(); or none of them. */
bool events_parse(const char *text, tracepoint_finder find, void *context, GPtrArray *events,
		  GError **error);
