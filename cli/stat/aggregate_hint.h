/* The commands that give from a recording what kp stat would have added up in BPF. */
#pragma once

#include "cli/stat/aggregate_options.h"

/* Adds them to @error, unless kp record could not read the probes either. */
void aggregate_hint_recording(const struct aggregate_options *asked, struct capture *capture,
			      const struct arguments *arguments, GError **error);
