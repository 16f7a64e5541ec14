/* What --watch and --path can be combined with. */
#pragma once

#include "capture/capture.h"
#include "trace/printer.h"

/* Refuses the options that make no sense beside them, and sets @options for their output. */
bool uses_prepare(struct capture *capture, struct trace_options *options, GError **error);
