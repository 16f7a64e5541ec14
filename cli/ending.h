/* The end of a run of kp trace, record or stat, and its exit status. */
#pragma once

#include "capture/capture.h"

/* Ends the command of a stopped @session, says if that was unusual, and gives the exit status. */
int ending_of_command(const struct session *session);
/* capture_end(). Returns @status, and sets @error if a probe has to stay and it is not set yet. */
int ending_of_capture(struct capture *capture, int status, GError **error);
