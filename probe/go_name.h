/* Go's functions as people write them: http.Server.Serve for net/http.(*Server).Serve. */
#pragma once

#include "probe/target.h"

/* The full names, borrowed from @opened, that end in @typed. Empty if it is no Go program. */
GPtrArray *go_names_find(const target *opened, const char *typed);
