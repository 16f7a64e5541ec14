/* Hits as JSON: the lines of `kp script --json`, and their parts. */
#pragma once

#include "base/json.h"
#include "report/script_line.h"

/* A number, a text, or null. With @hex_as_text, what the format shows in hex is a "0x..." text. */
json_object *json_trace_value(const struct trace_field *field, struct datum value,
			      bool hex_as_text);
/* Sets a key for each of the event's own fields. */
void json_set_trace_fields(json_object *object, const struct tracepoint *tracepoint,
			   struct bytes raw, bool hex_as_text);
/* The keys that @printer has chosen for the sample or loss @hit. */
json_object *json_hit(struct script_printer *printer, struct hit *hit, bool hex_as_text);
