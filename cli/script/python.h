/* Python handlers in perf's convention. They run in a process of their own, fed through a pipe. */
#pragma once

#include "capture/replay.h"

/* Fails unless @path can be read. Returns it without a leading "python:". */
const char *python_check_script(const char *path, GError **error);
/*
 * Calls the handlers for all of @source. @words are the script and its arguments. Returns the
 * interpreter's exit status.
 */
int python_run_handlers(replay *source, const GPtrArray *words, GError **error);
/* Writes a script with a handler for each of @events to @path, which must not exist. */
bool python_write_starter(const GPtrArray *events, const char *path, GError **error);
