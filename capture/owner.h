/* Finds the file that a function is in, for a probe that names none. */
#pragma once

#include "capture/state.h"

/*
 * Leaves @request in the kernel if that has its function. Otherwise it moves to the file of the
 * watched tasks, or to the command's program, that has it. Says so, and also if both have the name.
 * In a graph, the file that the root was found in comes first.
 */
bool owner_find(struct capture *capture, struct capture_request *request, const GArray *tasks,
		GError **error);

/*
 * Sets *@reach to the file of the watched tasks, or the command's program, that has the build of
 * @saved. If none has, it is one with the same name, which the user is likely to mean.
 */
bool owner_find_build(const struct capture *capture, const saved_probe *saved, char **reach,
		      GError **error);
