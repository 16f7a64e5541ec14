/* Writing commands to kprobe_events and uprobe_events. */
#pragma once

#include <signal.h>

#include "tracefs/definition.h"
#include "tracefs/tracefs.h"

/* While one is open, tracefs is locked and the signals that would end kp are held. */
struct control {
	tracefs *fs;
	int descriptors[PROBE_USER + 1];
	sigset_t held;
	sigset_t former_mask;
};

const char *control_file_name(enum probe_kind kind);

bool control_start(struct control *control, tracefs *fs, GError **error);
/* Opens the file for @kind, unless it is open. */
bool control_open(struct control *control, enum probe_kind kind, GError **error);
/* Writes one command to a file that is open. Returns 0 or an errno. */
int control_write(const struct control *control, enum probe_kind kind, const char *command);
/* Deletes an event, or only its probe at @place if that is not NULL. Returns 0 or an errno. */
int control_delete(const struct control *control, const probe_def *def, const char *place);
bool control_is_interrupted(const struct control *control);
/* A signal that came meanwhile is delivered now. */
void control_finish(struct control *control);
