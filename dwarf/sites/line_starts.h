/* A line often has several rows in the table. This keeps those where it begins to run. */
#pragma once

#include "dwarf/index/debug_info.h"
#include "dwarf/sites/body.h"

struct line_start {
	guint row;
	int frame;
};

/*
 * @starts holds the statement rows of one line in @body, in order. With statement markers, a row
 * goes if on every path to it the statement before is of the same line. Without them the rows of a
 * line lie scattered among others, so a row goes if every path to it passes another of the line.
 */
void line_starts_reduce(debug_info *info, struct body *body, GArray *starts);
