/* What report/python/runner.py reads: a recording's events and samples, as Python's values. */
#pragma once

#include <stdio.h>

#include "capture/replay.h"

/* Writes all of @source, or until @stream fails. */
void python_feed(replay *source, FILE *stream);
