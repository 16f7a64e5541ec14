/* Which fields `kp script` shows for each event: the defaults, and what -F makes of them. */
#pragma once

#include "perfdata/recorded_events.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_TRACE = 1 << 7,
	FIELD_ADDR = 1 << 8,
	FIELD_IP = 1 << 9,
	FIELD_SYM = 1 << 10,
	FIELD_SYMOFF = 1 << 11,
	FIELD_DSO = 1 << 12,
	FIELD_SRCLINE = 1 << 13,
	/* These two follow from the others. */
	FIELD_PLACE = 1 << 14, /* Something about where the sample was taken. */
	FIELD_STACK = 1 << 15, /* ... for each frame. */
};

enum {
	FIELD_EVENT_TYPES = 5 /* hw, sw, trace, raw and break */
};

/* All zeros is perf's default line. */
struct field_choice {
	struct {
		bool replaces_default;
		unsigned added, removed;
	} types[FIELD_EVENT_TYPES];
	bool hide_stacks;
	bool default_is_all; /* Except for srcline, which is slow. */
};

/* Takes in the value of one -F: "[TYPE:]FIELD,..." or "[TYPE:]+FIELD,-FIELD". */
bool field_choice_add(struct field_choice *choice, const char *text, GError **error);
/* Fails if a field was asked for that no event in @events has recorded. */
bool field_choice_check(const struct field_choice *choice, const GPtrArray *events, GError **error);
unsigned field_choice_for(const struct field_choice *choice, const struct recorded_event *event);
