/* What kp does only for a person at a terminal: colour, paging and progress. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether stdout is a terminal or a pager on one, unless NO_COLOR is set or the terminal is dumb.
 */
bool terminal_has_color(void);

/*
 * Sends the rest of the output through the user's pager, if stdout is a terminal. Call it before a
 * listing that may be long, and never for live output. main() waits for the pager.
 */
void terminal_page(void);
void terminal_forbid_pager(void);
void terminal_end_paging(void);

/* How many columns stdout has; 0 if it is no terminal. */
unsigned terminal_width(void);

/* For log_progress: keeps a line on stderr up to date once work has gone on for a while. */
void terminal_progress(const char *what, uint64_t done, uint64_t total);
/* The same for log_count_progress. */
void terminal_count_progress(const char *what, uint64_t done, uint64_t total);
