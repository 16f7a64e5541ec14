/* Reads the stack traces that the kernel prints, as they are pasted from a log. */
#pragma once

#include "probe/spec/spec.h"

enum frame_role {
	FRAME_RETURN, /* Just past a call, as all frames are that are not marked otherwise. */
	FRAME_EXACT,  /* The instruction that was running, as after "RIP:". */
	FRAME_BARE,   /* Nothing stands around it, so it could be either. */
};

struct crash_frame {
	char *text;	  /* FUNC+OFFSET/SIZE [MODULE], as it was written. */
	probe_spec *spec; /* That, parsed. */
	enum frame_role role;
	bool is_doubtful; /* Marked with ?: it was on the stack, but not in the chain of calls. */
};

typedef struct crash {
	GArray *frames; /* struct crash_frame */
	char *release;	/* Of the kernel, if the text names it; else NULL. */
} crash;

crash *crash_new(void);
void crash_free(crash *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crash, crash_free)

/* Takes the frame in @line if it has one, and passes over all else. */
void crash_add_line(crash *trace, const char *line);
