/* Hits as JSON: the lines of `kp script --json`, and their parts. */
#pragma once

#include "base/json.h"
#include "report/script_line.h"

/* Sets `fields` and what goes with it, for a trace event. @style is of enum hit_json_style. */
void json_set_trace(json_object *object, const struct hit *hit, unsigned style);
/* The keys that @printer has chosen for the sample or loss @hit. */
json_object *json_hit(struct script_printer *printer, struct hit *hit, bool hex_as_text);
