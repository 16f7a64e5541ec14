/* Chrome's trace event format, which Perfetto and chrome://tracing open. */
#pragma once

#include "capture/replay.h"

/* Prints all of @source. @spans holds "BEGIN,END" texts; if it is empty, pairs are guessed. */
bool chrome_trace_print(replay *source, const GPtrArray *spans, GError **error);
