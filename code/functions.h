/* Finds all the code of a program's functions, with or without debug info and symbols. */
#pragma once

#include "code/graph.h"
#include "elf/got.h"

/* What the unwind tables say of the stack at an instruction. */
enum stack_state {
	STACK_UNKNOWN,
	STACK_AS_CALLED, /* It is as the call left it, as at an entry or a return. */
	STACK_IN_USE,
};

struct stack_oracle {
	enum stack_state (*state_at)(void *context, uint64_t address);
	void *context;
};

typedef struct function_map function_map;

/* Borrows all it is given, and reads nothing until it is asked. */
function_map *function_map_new(elf_file *file, const symbol_table *symbols,
			       struct stack_oracle stacks);
void function_map_free(function_map *map);

const symbol_table *function_map_symbols(const function_map *map);
const got *function_map_got(function_map *map);
enum stack_state function_map_stack_at(const function_map *map, uint64_t address);

/*
 * The run of code around @address, by its symbol or else by its entry in .eh_frame. Its bytes are
 * empty if neither has it.
 */
struct code function_map_extent(const function_map *map, uint64_t address);
/* For the start of an extent: by its name, or because the stack is in use there already. */
bool function_map_starts_fragment(const function_map *map, uint64_t address);
/* Whether calls can arrive at @address: it starts an extent that is no fragment. */
bool function_map_is_entry(const function_map *map, uint64_t address);
/*
 * Whether another function nearby jumps into the first @size bytes of @flow's, past its entry, as
 * they do in assembly: glibc's mempcpy goes on in memmove. Its returns then end the calls of both.
 */
bool function_map_is_jumped_into(const function_map *map, const graph *flow, uint64_t size);
/*
 * The graph of the function that starts at @entry, with its fragments. @known has the struct code
 * of those that the debug info lists, or is NULL.
 */
graph *function_map_graph(function_map *map, uint64_t entry, const GArray *known, GError **error);
