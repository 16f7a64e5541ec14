/*
 * Where to probe one line of one copy of a function, so that its hits are its runs in the source.
 *
 * The line table alone cannot say. In this code, GCC keeps the two stores once and calls them lines
 * 6 and 7, and the marker of line 8 stands at an instruction that every path comes to:
 *
 *   1  if (a) {              test a;  jne 2f
 *   2      x = 0;            test b;  je 3f
 *   3      y++;              call f
 *   4  } else if (b) {    2: mov $0,x      line 6
 *   5      f();              inc y         line 7
 *   6      x = 0;         3: ...           lines 8 and 10
 *   7      y++;
 *   8      n = 1;
 *   9  }
 *
 * So the code is laid beside the source's own control flow:
 *
 *   outline.h   the statements of a function, from its text or guessed from its markers
 *   routes.h    the ways through them, across inlined calls
 *   track.h     the code, cut into hops between the points that surely belong to a statement
 *   alignment.h the route that best explains each hop
 *   passage.h   whether the line runs on each hop: always, never, or there is no telling
 *   cut.h       points that the hops of the line pass once, and no others do
 *   placing.h   an instruction for each point, or a branch and the way that it goes
 *
 * Lines 2 and 3 then are the first branch when it is taken, and lines 6 to 8 are the call.
 */
#pragma once

#include "dwarf/lines/code_map.h"
#include "dwarf/lines/line_fit.h"
#include "dwarf/sites/site.h"

struct line_query {
	debug_info *info;
	struct source_reader reader;
	bool conditions; /* A site may sit on a branch, and count only if that goes one way. */
	bool no_inlines; /* Inlined copies will be dropped, so they need not be exact. */
};

/* Appends the sites of @line in @frame, if they are exact. A line that never runs there has none.
 */
enum line_fit line_places_add(const struct line_query *query, struct body *body, int frame,
			      unsigned line, GArray *sites);
/* The same for the entry of the inlined copy @frame. */
enum line_fit entry_places_add(const struct line_query *query, struct body *body, int frame,
			       GArray *sites);
/* Whether the caller of @frame may call its function somewhere that has left no trace. */
bool copy_may_lack_a_sibling(const struct line_query *query, struct code_map *map, int frame);
/* False if the code of the inlined copy @frame surely has each call that its source has. */
bool copy_may_lack_a_call(const struct line_query *query, struct code_map *map, int frame);
/* Appends the lines (unsigned) on which the outline of @frame has a statement. */
void line_places_list(const struct line_query *query, struct body *body, int frame, GArray *lines);
/* The site of the statement that row @index starts, in @frame or FRAME_UNKNOWN. */
struct site site_of_row(const struct body *body, guint index, int frame, const char *path);
