#include "code/graph.h"

/* The last node that starts at or before @address, or NO_NODE. */
static guint node_before(const graph *flow, uint64_t address)
{
	guint low = 0, high = flow->nodes->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (graph_node(flow, middle)->address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low - 1;
}

guint graph_find(const graph *flow, uint64_t address)
{
	guint number = node_before(flow, address);
	return number != NO_NODE && graph_node(flow, number)->address == address ? number : NO_NODE;
}

bool graph_holds(const graph *flow, uint64_t address)
{
	guint number = node_before(flow, address);
	return number != NO_NODE &&
	       address - graph_node(flow, number)->address < graph_node(flow, number)->size;
}

void graph_free(graph *flow)
{
	if (!flow)
		return;
	g_array_unref(flow->nodes);
	g_array_unref(flow->edges);
	g_free(flow);
}

guint graph_size(const graph *flow)
{
	return flow->nodes->len;
}

const struct graph_node *graph_node(const graph *flow, guint number)
{
	return &g_array_index(flow->nodes, struct graph_node, number);
}

guint graph_entry(const graph *flow)
{
	return flow->entry;
}

const struct code_file *graph_file(const graph *flow)
{
	return &flow->file;
}

struct code graph_code(const graph *flow, guint number)
{
	const struct graph_node *node = graph_node(flow, number);
	struct code code = { flow->machine, node->address,
			     elf_file_bytes_at(flow->file.file, node->address) };
	code.bytes.size = MIN(code.bytes.size, node->size);
	return code;
}

bool graph_is_sound(const graph *flow)
{
	return flow->is_sound;
}

struct edge_walk graph_successors(const graph *flow, guint number)
{
	return (struct edge_walk){ flow, graph_node(flow, number)->first_out, true };
}

struct edge_walk graph_predecessors(const graph *flow, guint number)
{
	return (struct edge_walk){ flow, graph_node(flow, number)->first_in, false };
}

bool edge_next(struct edge_walk *walk, guint *number)
{
	if (walk->edge == NO_EDGE)
		return false;
	const struct graph_edge *edge =
		&g_array_index(walk->flow->edges, struct graph_edge, walk->edge);
	*number = walk->is_forward ? edge->to : edge->from;
	walk->edge = walk->is_forward ? edge->next_out : edge->next_in;
	return true;
}
