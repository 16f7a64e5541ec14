/*
 * `kp __complete LINE`, for the scripts in packaging/. It prints a word that tells the shell what
 * to do, and then a line for each match: what to add to the line, and perhaps a tab and a meaning.
 */
#pragma once

void complete_line(const char *line);
