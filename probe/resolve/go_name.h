/* Go's functions as people write them: http.Server.Serve for net/http.(*Server).Serve. */
#pragma once

#include "probe/resolve/target.h"

/* The full names, borrowed from @opened, that end in @typed. Empty if it is no Go program. */
GPtrArray *go_names_find(const target *opened, const char *typed);
/* Whether the full @name is one of those. */
bool go_name_ends_in(const char *name, const char *typed);
/* main.Max for main.Max[go.shape.int]. */
char *go_name_without_type_arguments(const char *name);
