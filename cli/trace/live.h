/* Prints the hits of a capture as they come. */
#pragma once

#include "capture/capture.h"
#include "trace/printer.h"

/* Runs the installed @capture and reports its losses. Returns the exit status. */
int trace_live(struct capture *capture, const struct sampler_options *sampling,
	       const struct trace_options *options, GError **error);
