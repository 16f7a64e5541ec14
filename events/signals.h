/* Turns signals into something to wait for, so that none ends kp before it has cleaned up. */
#pragma once

#include <stdbool.h>

/*
 * From now on, every signal that would end kp (but for KILL and faults) and SIGCHLD only make the
 * returned descriptor readable. It may be called again, and the descriptor is never closed.
 */
int signals_hold(void);
/* The next signal that is waiting, or 0. */
int signals_next(void);
/* Whether a signal that ends a run is waiting. It stays there. */
bool signals_ask_to_end(void);
/* For a child that is about to exec: leaves signals as kp found them. */
void signals_release(void);
