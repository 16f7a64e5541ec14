/* What perf has, for telling a user that kp lacks it. */
#pragma once

#include <stdbool.h>

/* For a @name that is no command of kp's. */
bool perf_has_command(const char *name);
/* One that comes before the command, with its dashes, and that kp lacks. */
bool perf_has_global_option(const char *typed);
/* "--NAME", or without @name "-L (--NAME)", if perf's @command has that option; else NULL. */
char *perf_option_forms(const char *command, char letter, const char *name);
