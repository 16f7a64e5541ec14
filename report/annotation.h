/* Where in a function its samples fell: by instruction and by source line. */
#pragma once

#include "capture/replay.h"
#include "elf/instruction.h"
#include "report/weight.h"

struct annotated_line {
	struct source_position position;
	char *text; /* Safe to show; NULL if the file was not found. */
	struct weight weight;
};

struct annotated_instruction {
	struct instruction decoded;
	char *note;			   /* What its target or operand is called; may be NULL. */
	const struct annotated_line *line; /* NULL if unknown. */
	struct weight weight;
};

struct annotation {
	const struct recorded_event *event;
	const struct function *function;
	uint64_t start; /* Its offset in the binary. */
	struct weight weight;
	uint64_t event_period; /* Of all samples of the event. */
	GHashTable *hits;      /* Distance from the start to struct weight. */

	/* From annotation_decode() on. */
	GArray *instructions; /* struct annotated_instruction */
	GPtrArray *lines;     /* struct annotated_line, the heaviest first. */
};

/*
 * Reads all of @source. Returns a struct annotation for each event and function that was hit and
 * is called @name, unless that is NULL; by event, and then the heaviest first.
 */
GPtrArray *annotations_collect(replay *source, const char *name, GError **error);
bool annotation_decode(struct annotation *function, GError **error);
void annotation_print(const struct annotation *function, bool with_source, GString *out);
