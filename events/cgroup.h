/* The cgroups that -G names. */
#pragma once

#include "events/event.h"

/*
 * Gives the comma-separated @names to @events in order. An empty name leaves an event without a
 * cgroup, and a single name is for all of them.
 */
bool cgroups_assign(GPtrArray *events, const char *names, GError **error);
/* A descriptor of the folder of @name, a path below the hierarchy's root or a whole path; or -1. */
int cgroup_open(const char *name, GError **error);
