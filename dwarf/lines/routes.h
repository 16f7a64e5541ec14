/*
 * The ways through the source to one inlined copy and out again: the outlines of the function and
 * of each call down to that copy, joined at the calls. Their statements are numbered as steps.
 */
#pragma once

#include "dwarf/lines/code_map.h"
#include "dwarf/sites/links.h"

enum {
	NO_STEP = G_MAXUINT,
	STEP_START = 0, /* Before the function is entered. */
};

enum {
	/* What it costs a route to pass a statement of which the code shows nothing on the way. */
	COST_VANISHED = 8,	 /* It has some trace elsewhere. */
	COST_DEAD = 16,		 /* It should have, but nothing in its block has. */
	COST_HIDDEN_JUMP = 1024, /* A macro might hold a jump that its name does not show. */
};

/* What a step leaves in the code. */
enum step_trace {
	TRACE_MARKER = 1 << 0,
	TRACE_STORE = 1 << 1,
	TRACE_CALL = 1 << 2,
	TRACE_BRANCH = 1 << 3,
};

struct step {
	const struct statement *statement;
	guint level; /* How many inlined calls deep. */
	/* What the code has of it. */
	bool has_code, has_marker, has_store, has_call, has_branch, has_inlined_anchor;
	/* And what follows from that. */
	bool is_live;	  /* It always runs together with a step that has some trace. */
	guint trace;	  /* The one that each of its runs should leave, or 0. */
	guint lost_trace; /* One that its text calls for, and that the code has nowhere. */
	int cost;
};

struct level {
	int frame;
	const outline *shape;
	guint first_step;
	guint call; /* The step that calls the next level, */
	guint rest; /* and what is left of it when that has returned. */
};

/* The memory that dwarf/lines/alignment.c uses again for each search of these routes. */
struct alignment_room {
	struct arrival *arrivals;
	guint *waiting; /* A ring. */
	guint size, first, count;
	guint search;
};

struct routes {
	const struct code_map *map;
	struct level *levels;
	guint level_count;
	struct step *steps;
	guint step_count;
	struct links links, back_links;
	struct alignment_room *room;
	guint *frame_steps; /* For the code of each frame but those of the levels. */
};

/* NULL if an outline is missing, or does not have one of the calls. */
struct routes *routes_new(struct code_map *map, const struct source_reader *reader, int frame);
void routes_free(struct routes *routes);
/* Call it once the steps say what the code has of them. */
void routes_link(struct routes *routes);

/*
 * Whether the caller of the last level has a call of that function which has left neither a copy
 * nor a call in the code, so that its runs cannot be seen. With @in_dead_code, also one that may
 * never run.
 */
bool routes_lack_a_copy(const struct routes *routes, bool in_dead_code);

/* The step that the marker in row @index starts, or NO_STEP. */
guint routes_step_of_marker(const struct routes *routes, guint index);
/* The step that @node is code of, or NO_STEP. Sets *@is_own unless it is so through an inlined
 * call. */
guint routes_step_of_node(const struct routes *routes, guint node, bool *is_own);
/* The step of @statement, in the outline that the step @beside is of; or NO_STEP. */
guint routes_step_beside(const struct routes *routes, guint beside, guint statement);

static inline const struct level *routes_last_level(const struct routes *routes)
{
	return &routes->levels[routes->level_count - 1];
}
