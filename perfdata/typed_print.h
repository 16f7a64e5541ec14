/* The hit of a typed event (perfdata/typed_layout.h) as text. */
#pragma once

#include "perfdata/trace_field.h"

/* Appends ` name=value` for each field, and then how the call ended: ` <1.250 ms>`. @width is as
 * for whole_print(). */
void typed_event_print_values(const struct tracepoint *tracepoint, struct bytes raw, unsigned width,
			      GString *out);
/* What tracepoint_print() shows: the probe's address, and then the values. */
void typed_event_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out);
/* The same without a duration, which would make every hit of a return differ. */
void typed_event_print_untimed(const struct tracepoint *tracepoint, struct bytes raw, GString *out);
