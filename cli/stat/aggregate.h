/* Runs kp stat for a question with --by, --hist, --sum or --latency. */
#pragma once

#include "cli/stat/aggregate_options.h"
#include "cli/stat/options.h"

/* Plans and installs @capture, runs it and prints the answer. Returns the exit status. */
int stat_aggregate(struct aggregate_options *asked, struct capture *capture,
		   const struct stat_output *output, unsigned interval_ms, GError **error);
