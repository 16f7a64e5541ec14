/* For one function: where in the source each instruction and each of GCC's markers comes from. */
#pragma once

#include "dwarf/lines/outline.h"
#include "dwarf/sites/body.h"
#include "dwarf/sites/flow.h"

/* Gives the lines (char *) of the file that @unit calls @path, or NULL. They are borrowed. */
struct source_reader {
	const GPtrArray *(*read)(void *data, const char *path, const struct unit *unit);
	void *data;
};

struct mapped_node {
	guint row;	/* The last at or before its address, or G_MAXUINT. */
	guint own_rows; /* How many are at its very address. */
	int frame;	/* The innermost. */
};

struct code_map {
	debug_info *info;
	const struct body *body;
	const struct flow *flow;
	struct mapped_node *nodes;
	int *marker_frames; /* For each row; FRAME_UNKNOWN if it is no marker. */
	/*
	 * For each frame, the one that it is part of. That is itself, but GCC may split a function
	 * and inline the second part back into the first.
	 */
	int *wholes;
	GHashTable *outlines;
	struct track *track; /* The last one that was asked for. */
	void (*free_track)(struct track *track);
};

/* NULL if the code cannot be decoded. Owned by @body. */
struct code_map *code_map_of(debug_info *info, struct body *body);

/* The outline of @frame's function: from its source, or else a guess, or else NULL. */
const outline *code_map_outline(struct code_map *map, const struct source_reader *reader,
				int frame);
/* Whether @node is code of @frame, or of a call inlined in it. */
bool code_map_is_of_frame(const struct code_map *map, guint node, int frame);
/* Where row @index is in the source of @frame's function; 0 if it is in another file. */
spot code_map_row_spot(const struct code_map *map, guint index, int frame);
/* Where @frame was called in the source of its parent; 0 if that is unknown. */
spot code_map_call_spot(const struct code_map *map, int frame);
