/*
 * Finds the route through the source that best explains a stretch of code.
 *
 * The stretch leads from one known step to another, and may hold clues: markers and instructions of
 * the steps between. A route pays for each step of which the stretch shows nothing, and gains for
 * each clue that it explains. Some steps cannot run unseen unless the compiler has foreseen or
 * merged them: a test, a call, a store. Those count before all else.
 */
#pragma once

#include "dwarf/lines/routes.h"

enum {
	MAX_CLUES = 64,
	MAX_UNSEEN = 8, /* A route that passes this many is as good as none. */

	GAIN_WEAK = 16,	  /* An instruction that may have been moved here. */
	GAIN_STRONG = 32, /* A marker, a call or a branch. */
};

struct clue {
	guint step;  /* NO_STEP for an instruction that several lines share. */
	guint trace; /* The enum step_trace that it can stand for. */
	int gain;
	bool is_faint;	 /* A marker that the path may have jumped past. */
	bool is_foreign; /* It may be of another statement with the same text. */
	bool is_at_join; /* A marker where paths meet, which may be left over from just one of them.
			  */
};

struct stretch {
	guint from, to;
	guint first; /* The step that must follow `from`, or NO_STEP. */
	const struct clue *clues;
	guint clue_count;
	guint most_unseen; /* Below MAX_UNSEEN. */
};

struct score {
	guint unseen; /* MAX_UNSEEN if there is no route. */
	int cost;
	uint64_t explained, adopted; /* A bit for each clue: as a step's own, and as a stand-in. */
	guint strong;		     /* How many such clues it explains. */
	bool has_gap;		     /* It passes a step whose code is elsewhere. */
	bool is_blind;		     /* It passes a test that no branch decides. */
};

/* The steps from @first to @last, which are those of one line and any junctions between them. */
struct line_steps {
	guint first, last;
};

static inline bool line_has_step(const struct routes *routes, struct line_steps line, guint step)
{
	return step >= line.first && step <= line.last &&
	       routes->steps[step].statement->kind != STATEMENT_JUNCTION;
}

static inline bool score_is_better(struct score one, struct score other)
{
	return one.unseen != other.unseen ? one.unseen < other.unseen : one.cost < other.cost;
}

/* Its unseen steps, and one more if it needs a hidden jump or misses several of GCC's markers. */
guint score_flaws(const struct routes *routes, struct score route);

/* That of the best route with at least one edge. */
struct score align(struct routes *routes, const struct stretch *stretch);
/* Those of the best routes that enter @line, and that do not. One may be left out if far worse. */
void align_with_line(struct routes *routes, const struct stretch *stretch, struct line_steps line,
		     struct score *with, struct score *without);
