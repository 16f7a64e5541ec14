/* How well the places that were found for a line match its runs in the source. */
#pragma once

/* From good to bad. */
enum line_fit {
	LINE_EXACT,
	LINE_NEEDS_CONDITION, /* It would be exact if a site could have a condition. */
	LINE_RESHAPED,	 /* It is in a loop of which one pass in the code stands for several. */
	LINE_SHARED,	 /* No places see just its runs. */
	LINE_UNFOLLOWED, /* There is no outline, or the line starts none of its statements. */
};
