/* A hit as the text of `perf script`. */
#pragma once

#include "capture/replay.h"
#include "report/script_fields.h"
#include "report/text_memo.h"

enum script_clock {
	CLOCK_AS_RECORDED,
	CLOCK_SINCE_FIRST,
	CLOCK_SINCE_PREVIOUS,
};

struct script_style {
	struct field_choice fields;
	enum script_clock clock;
	bool nanoseconds;
	bool kernel_path;
};

/* What is carried from line to line. Start with the style and zeros. */
struct script_printer {
	const struct script_style *style;
	const struct recorded_event *event;
	unsigned fields; /* Of that event. */
	int name_width;
	bool started;
	uint64_t origin;
	struct text_memo heads, places;
};

/* The fields chosen for the event of @hit. */
unsigned script_printer_fields(struct script_printer *printer, const struct hit *hit);
/* Its time by the chosen clock. Call it once for each hit. */
uint64_t script_printer_time(struct script_printer *printer, const struct hit *hit);
/* The name to show for the file of @frame; not yet safe to show. */
const char *script_printer_file(const struct script_printer *printer, const struct frame *frame);

/* Appends the line of a sample, with its stack, or of a loss. */
void script_print(struct script_printer *printer, struct hit *hit, GString *out);
/* Appends the event's own part of that: "(c0de) size=64". */
void hit_print_trace(const struct hit *hit, GString *out);
