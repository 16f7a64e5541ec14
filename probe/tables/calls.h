/* Says for each site of a table which call a hit belongs to, and adds the sites that serve others.
 */
#pragma once

#include "probe/tables/table.h"

/* Of a signed return address. They stand for ones in the kernel, and for zeros in a program. */
#define ARM64_SIGNATURE_BITS (UINT64_C(0xffff) << 48)

/*
 * Sets the condition, owner, frame and caller of each site. @has_thread_pointer says whether the
 * backend has INPUT_THREAD_POINTER, through which Go before 1.17 finds its goroutine. Without it,
 * such a table gets sites that watch the runtime move stacks: their `owner` is the end of the stack
 * that moves, and their `frame` is its start.
 */
void hit_table_identify_calls(hit_tables *set, struct hit_table *table, bool has_thread_pointer);

/* Adds a HIT_SAVE_REGISTERS and a HIT_RETRY for each function of @table whose sites need one. */
bool hit_table_add_helpers(hit_tables *set, struct hit_table *table, GError **error);

/* Whether @table has Go code whose goroutine no backend can find, as in a 32-bit program. */
bool hit_table_lacks_goroutines(const struct hit_table *table);
