/* Finds the cases of a switch. code/graph_build.c calls this while it adds the edges. */
#pragma once

#include "code/graph.h"

/*
 * Says what kind of jump the node @jump is. For INDIRECT_TABLE it appends the node (guint) of each
 * case to @cases, once. If the table's length is not in the code, there may be some too many.
 */
enum indirection jump_table_read(const graph *flow, guint jump, GArray *cases);
