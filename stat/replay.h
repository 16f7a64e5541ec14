/* Reads counts back from perf's stat records. */
#pragma once

#include "perfdata/recording.h"
#include "stat/store.h"

/* Hands over each round of @input. @config is filled in before the first. */
bool stat_replay(recording *input, struct stat_config *config, counts_consumer consume,
		 void *context, GError **error);
