/* Runs kp stat for a question that is answered in BPF. */
#pragma once

#include "cli/question.h"
#include "cli/stat/options.h"

/* Plans and installs @capture, runs it and prints the answer. Returns the exit status. */
int stat_aggregate(struct question *question, struct capture *capture,
		   const struct stat_output *output, unsigned interval_ms,
		   const struct arguments *arguments, GError **error);
