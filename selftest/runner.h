/* Runs one check in a scratch folder, which it removes again. */
#pragma once

#include "selftest/suite.h"

enum verdict {
	VERDICT_OK,
	VERDICT_SKIP,
	VERDICT_FAILED,
};

/*
 * With @forks, in a child process, whose crash is a failure. Unless it is Ok, sets @reason to the
 * cause and the cure, as lines that are safe to show. From here on signals are held.
 */
enum verdict runner_run(const struct check *check, bool forks, char **reason);
