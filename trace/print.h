/* A hit of kp trace as a line of text or JSON. */
#pragma once

#include "trace/paths.h"

/* The place of a temporary probe's hit. NULL for an event that is shown as perf shows it. */
const struct schema_site *trace_find_site(const struct hit *hit);
/* What is shown with a hit, besides its values. */
struct hit_extras {
	const struct stack *stack; /* Or NULL. */
	bool has_writer;
	const struct call_path *path; /* Or NULL. */
};

/* Whole values take several lines if they do not fit in a @width other than 0. */
void trace_print_text(struct hit *hit, const struct hit_extras *extras, unsigned width,
		      GString *out);
void trace_print_json(struct hit *hit, const struct hit_extras *extras, GString *out);
