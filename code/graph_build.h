/* Decodes a function and links its instructions into the graph of code/graph.h. */
#pragma once

#include "code/graph.h"

/*
 * @pieces holds a struct code for each. Bytes that do not decode become nodes of the kind
 * INSTRUCTION_UNKNOWN. Fails if nothing can be decoded at all, or past MAX_GRAPH_BYTES.
 */
graph *graph_new(const struct code_file *file, const GArray *pieces, uint64_t entry,
		 GError **error);
