/* Seeded random exprs, the machines that they run on, and what plain C says that they are worth. */
#pragma once

#include "bpf/layout.h"
#include "value/evaluate.h"

enum {
	MEMORY_BYTES = 4096,
	/* Few, so that trees use the same ones again. The first two point into `memory`. */
	USED_REGISTERS = 6,
};

/* Far from where Linux puts a program, its heap and its libraries. */
#define USER_MEMORY UINT64_C(0x123400000000)

struct machine {
	struct hit_scratch hit;
	/* It is found at USER_MEMORY, between unmapped pages, and at `kernel_memory`. */
	uint8_t memory[MEMORY_BYTES];
	uint64_t kernel_memory;
	bool has_strayed; /* A load has gone where something else may be mapped. */
};

struct outcome {
	enum datum_state state;
	uint64_t number; /* 0 unless it was read. */
};

unsigned random_below(unsigned end);
uint64_t random_number(void);
void fill_memory(struct machine *machine);
void fill_registers(struct machine *machine);

/* These nodes bypass the constructors, so nothing in them is simplified. They last for good. */
const expr *raw_node(expr node);
const expr *raw_leaf(enum expr_op op, uint64_t number);
/* Of about @size nodes. */
const expr *random_tree(unsigned size);
/* Of @length operators, each with the next as its operand on @side. */
const expr *random_chain(unsigned length, int side);
/* The same tree from the constructors of value/expr.h. */
const expr *simplified(const expr *raw);
void print_tree(const expr *tree);

struct outcome by_plain_c(const expr *tree, struct machine *machine);
struct outcome by_evaluator(const expr *tree, struct machine *machine);
