/* One out-of-line function: its rows of the line table, and the calls that were inlined into it. */
#pragma once

#include "dwarf/index/debug_info.h"
#include "dwarf/read/line_table.h"

enum {
	FRAME_UNKNOWN = -1
};

/* The function itself, or an inlined copy. Frames are in tree order. */
struct frame {
	struct die die;
	int parent; /* FRAME_UNKNOWN for the function itself. */
	guint end;  /* The first frame that does not lie inside this one. */
	struct source_position declared;
	bool is_closure; /* Its lines lie among those of another function. */
	bool has_entry;
	uint64_t entry;
	uint32_t entry_view;
	guint first_range; /* In the body's `ranges`. */
	guint range_count;
};

struct body {
	struct die function;
	GArray *frames;
	GArray *ranges; /* Of all frames, decoded once: each row is looked up in many. */
	GArray *rows;	/* Range by range, and by address within each. */
	/*
	 * Optimizing GCC marks where each statement would start, whichever instruction happens to
	 * be there. From other compilers, a row says which line its instruction came from.
	 */
	bool has_markers;
	/* flow_of() and code_map_of() keep their results here, and say how to free them. */
	struct flow *flow;
	void (*free_flow)(struct flow *flow);
	struct code_map *map;
	void (*free_map)(struct code_map *map);
};

/* Where calls arrive, which need not be the first of its pieces. False if it has no code. */
bool function_entry(debug_info *info, const struct die *function, uint64_t *address);
/* Valid until it is asked for another function. */
struct body *debug_info_body(debug_info *info, const struct die *function);

static inline const struct frame *body_frame(const struct body *body, int index)
{
	return &g_array_index(body->frames, struct frame, index);
}

static inline const struct line_row *body_row(const struct body *body, guint index)
{
	return &g_array_index(body->rows, struct line_row, index);
}

bool body_is_optimized(const struct body *body);
/* The innermost frame whose code holds @address. */
int body_frame_at(const struct body *body, uint64_t address);
/* The frame that the statement of row @index belongs to, or FRAME_UNKNOWN if that is in doubt. */
int body_frame_of_row(const struct body *body, guint index);
/* A frame of the function whose source holds that row's line, or FRAME_UNKNOWN. */
int body_owner_of_row(const struct body *body, guint index);
/* The addresses of one of the ranges in `ranges`. */
struct frame_range {
	uint64_t low;
	uint64_t high;
};

bool frame_same_function(const struct frame *a, const struct frame *b);
/* Whether a function of this name is a C++ lambda or a Rust closure. */
bool name_is_closure(const char *name);
