/*
 * The control-flow graph of one function, with a node for each instruction.
 *
 * A function is one or more pieces of code: compilers move unlikely blocks into `f.cold`, or give
 * each block a section of its own. This one has two.
 *
 *   f:       0  test %edi,%edi      successors 1
 *            1  js   f.cold         2, 4
 *            2  lea  1(%rdi),%eax   3
 *            3  jmp  g              none: it leaves by a tail call
 *   f.cold:  4  call abort          none: the call never returns
 *
 * Edges come from the code alone. Some ways in are not there to see: the unwinder enters a landing
 * pad, the kernel patches its jump labels, and a computed goto may lead anywhere. Such code is in
 * the graph too, but `is_reached` is false for it.
 */
#pragma once

#include "elf/dead_ends.h"

enum {
	NO_NODE = G_MAXUINT,
	MAX_GRAPH_BYTES = 16 << 20,
};

/* What is known of where a jump through a register or memory leads. */
enum indirection {
	INDIRECT_NONE,	   /* It is no such jump. */
	INDIRECT_TABLE,	   /* A switch. Its table was read, and its successors are the cases. */
	INDIRECT_COMPUTED, /* Its target is a sum, as in a switch, but the cases are unknown. */
	INDIRECT_POINTER,  /* Its target is loaded: a tail call, or else a computed goto. */
};

struct graph_node {
	uint64_t address;
	uint64_t target; /* Of a direct call, jump or branch; else 0. */
	uint64_t memory; /* As in struct instruction. */
	unsigned size;
	enum instruction_kind kind;
	enum indirection indirection;
	unsigned traits; /* See code/effects.h. */
	bool is_padding; /* A nop or int3, which has no successor unless something leads to it. */
	bool runs_on;	 /* The instruction after it in memory can be the next to run. */
	bool is_reached; /* From the entry, by the edges of the graph. */
	/* The chains of its edges. Walk them with graph_successors() and graph_predecessors(). */
	guint first_out, first_in;
};

typedef struct graph graph;

/* The file that a graph's code is in. Both are borrowed. */
struct code_file {
	elf_file *file;
	dead_ends *ends;
};

enum {
	NO_EDGE = G_MAXUINT
};

struct graph_edge {
	guint from, to;
	guint next_out, next_in;
};

/* Only code/graph_build.c fills this in. Read it through the functions below. */
struct graph {
	struct code_file file;
	unsigned machine;
	GArray *nodes;
	GArray *edges;
	guint entry;
	bool is_sound;
};

void graph_free(graph *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_free)

/* Nodes are numbered in the order of their addresses. */
guint graph_size(const graph *flow);
const struct graph_node *graph_node(const graph *flow, guint number);
/* The node that starts at @address, or NO_NODE. */
guint graph_find(const graph *flow, uint64_t address);
/* Whether @address lies in some instruction of the graph. */
bool graph_holds(const graph *flow, uint64_t address);
guint graph_entry(const graph *flow);
const struct code_file *graph_file(const graph *flow);
/* The bytes of one instruction. */
struct code graph_code(const graph *flow, guint number);
/* Whether all of it decodes, and no jump leads into the middle of an instruction. */
bool graph_is_sound(const graph *flow);

struct edge_walk {
	const graph *flow;
	guint edge;
	bool is_forward;
};

/* for (struct edge_walk walk = graph_successors(flow, node); edge_next(&walk, &other);) */
struct edge_walk graph_successors(const graph *flow, guint number);
struct edge_walk graph_predecessors(const graph *flow, guint number);
bool edge_next(struct edge_walk *walk, guint *number);
