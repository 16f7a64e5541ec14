/* Hits that a kprobe missed: the kernel counts them apart from lost samples. */
#pragma once

#include "events/event.h"

/* Notes how many each of @events has missed so far. */
void misses_start(const GPtrArray *events);
/* Leaves in each event's `missed` those since then. */
void misses_stop(const GPtrArray *events);
