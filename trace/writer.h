/* Says which code has written a watched variable. The hit's address lies in that instruction. */
#pragma once

#include "base/json.h"
#include "capture/replay.h"

/* " by bump (app.c:12)", or as much of that as is known. */
void writer_print(struct hit *hit, GString *out);
/* Sets "function", "file" and "line". */
void writer_set_json(struct hit *hit, json_object *object);
