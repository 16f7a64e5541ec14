/* Trouble that lies outside a command's input, and must not pass in silence or be blamed on it. */
#pragma once

/*
 * Warns of a perf config file that cannot be read. From here on, a lack of memory ends kp with a
 * plain message and EXIT_FAILED. Call it once the options are taken.
 */
void surroundings_check(void);
