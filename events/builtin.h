/* The events that have a fixed name: software, generic hardware and cache events, kp's clocks. */
#pragma once

#include "events/event.h"

struct builtin_event {
	const char *name;
	const char *alias; /* Or NULL. */
	uint32_t type;
	uint32_t config;
	enum event_tool tool;
};

/* Sorted by name within each type. Ends with a NULL name. */
extern const struct builtin_event builtin_events[];

/* The event called @name, which may also be a raw code such as r01c2; or NULL. */
struct event *builtin_event_new(const char *name);
