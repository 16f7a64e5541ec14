/* How much kp says on stderr. */
#pragma once

#include <glib.h>

/* -1 with -q, 0 by default, and one more for each -v. */
extern int log_verbosity;

/* A line about what kp is doing, shown with -v. */
void log_verbose(const char *format, ...) G_GNUC_PRINTF(1, 2);
