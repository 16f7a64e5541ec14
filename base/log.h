/* How much kp says on stderr. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* -1 with -q, 0 by default, and one more for each -v. */
extern int log_verbosity;

/* A line about what kp is doing, shown with -v. */
void log_verbose(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same for the lines of an error that kp can do without. */
void log_error(const GError *error);

/*
 * Long work calls this as it goes, from one thread at a time, and at its end with @what NULL. @done
 * and @total are bytes; @total is 0 if unknown. It does nothing until a front end replaces it.
 */
extern void (*log_progress)(const char *what, uint64_t done, uint64_t total);
/* The same for a number of things. */
extern void (*log_count_progress)(const char *what, uint64_t done, uint64_t total);
