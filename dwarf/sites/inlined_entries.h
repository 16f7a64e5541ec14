/* An inlined copy may be entered where a loop starts or paths join, and so be hit too often.
 * The debug info may also miss some of the ways into it. */
#pragma once

#include "dwarf/lines/line_places.h"

/*
 * Replaces such entries among @sites by places that only the calls come to. One that has none
 * stays, marked as shared.
 */
void inlined_entries_settle(const struct line_query *query, GArray *sites);
