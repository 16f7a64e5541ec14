/* Prints the hits of a recording as kp trace would have printed them live. */
#pragma once

#include "trace/printer.h"

/* @filter may be NULL. Returns the exit status. */
int trace_recorded(const char *path, const char *filter, const struct trace_options *options,
		   GError **error);
