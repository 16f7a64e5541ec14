/*
 * A function's code, laid beside the routes through its source.
 *
 * A point is a moment in the code: a marker, an instruction, or a way out of an instruction. Some
 * points are anchors, which surely belong to a step of the source. A hop is one path from an anchor
 * to the next. Whatever lies on the best route between its two steps has run on that hop.
 */
#pragma once

#include "dwarf/lines/alignment.h"
#include "dwarf/lines/anchors.h"

enum {
	NO_POINT = G_MAXUINT,
	POINT_START = 0,
	POINT_RETURN = 1,
	POINT_UNSEEN = 2, /* Leads to the code that no edge leads to. */
	POINT_DEAD_END = 3,
};

enum point_kind {
	POINT_OUTSIDE,
	POINT_MARKER,
	POINT_INSTRUCTION,
	POINT_EDGE, /* From `node` to `next_node`. */
};

struct point {
	enum point_kind kind;
	guint node, next_node;
	guint row;  /* Of a marker. */
	guint step; /* An anchor without one says that anything may happen there. */
	bool is_anchor;
	bool is_pinned; /* It stays an anchor, or there would be too many paths. */
	bool goes_back; /* An edge that closes a loop. */
};

enum hop_kind {
	HOP_MOVES,
	HOP_STAYS,  /* Both anchors belong to one run of one statement. */
	HOP_EITHER, /* It may also have gone round a loop. */
	HOP_WILD,   /* No route is known. */
};

struct hop {
	guint from, to;
	guint first_point, point_count; /* In `hop_points`: those after `from`, and `to` last. */
	guint first_clue, clue_count;
	enum hop_kind kind;
	guint first;	 /* As in struct stretch. */
	guint unseen;	 /* The score_flaws() of its best route. */
	bool has_select; /* A condition becomes a value in it. */
	bool has_fork;	 /* It holds a branch of which it is unknown what its two ways mean. */
	bool goes_back;
};

struct track {
	int frame;
	struct routes *routes; /* NULL if the frame cannot be followed; then so is the rest. */
	struct node_role *roles;
	struct point *points;
	guint point_count;
	struct links links;
	GArray *hops; /* In the order of the points that they start from. */
	GArray *hop_points;
	GArray *clues;
};

void track_free(struct track *track);
/* Whether a condition becomes a value between @node and the next call or branch. */
bool track_comes_to_select(const struct track *track, guint node);

static inline struct hop *track_hop(const struct track *track, guint index)
{
	return &g_array_index(track->hops, struct hop, index);
}

static inline const guint *track_hop_points(const struct track *track, const struct hop *hop)
{
	return &g_array_index(track->hop_points, guint, hop->first_point);
}

static inline struct stretch track_stretch(const struct track *track, const struct hop *hop)
{
	return (struct stretch){ track->points[hop->from].step,
				 track->points[hop->to].step,
				 hop->first,
				 (const struct clue *)track->clues->data + hop->first_clue,
				 hop->clue_count,
				 MAX_UNSEEN - 1 };
}

static inline struct nodes track_successors(const struct track *track, guint point)
{
	const guint *firsts = track->links.firsts;
	return (struct nodes){ track->links.ends + firsts[point],
			       firsts[point + 1] - firsts[point] };
}

static inline const struct graph_node *track_instruction(const struct track *track, guint node)
{
	return graph_node(flow_graph(track->routes->map->flow), node);
}

/* Where in its source the line table puts the instruction @node, which is a step's own. */
static inline spot track_spot(const struct track *track, guint node)
{
	const struct routes *routes = track->routes;
	guint level = routes->steps[track->roles[node].step].level;
	return code_map_row_spot(routes->map, routes->map->nodes[node].row,
				 routes->levels[level].frame);
}
