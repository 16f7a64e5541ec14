/* A hit of kp trace as a line of text or JSON. */
#pragma once

#include "capture/replay.h"

/* The place of a temporary probe's hit. NULL for an event that is shown as perf shows it. */
const struct schema_site *trace_find_site(const struct hit *hit);
/* @stack may be NULL. Whole values take several lines if they do not fit in a @width other than 0.
 */
void trace_print_text(const struct hit *hit, const struct stack *stack, unsigned width,
		      GString *out);
void trace_print_json(const struct hit *hit, const struct stack *stack, GString *out);
