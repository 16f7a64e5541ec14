/*
 * The table of functions that Go's runtime uses for its tracebacks (runtime.pclntab). Every Go
 * program has it, with or without DWARF, and it holds facts that DWARF lacks.
 */
#pragma once

#include "elf/symbols.h"

/* Named after the release that brought each in. The table starts with this number. */
enum go_format {
	GO_FORMAT_1_20 = 0xf1,
	GO_FORMAT_1_18 = 0xf0,
	GO_FORMAT_1_16 = 0xfa,
	GO_FORMAT_1_2 = 0xfb,
};

/* A small value that borrows from the file and its symbols. */
struct go_table {
	elf_file *file;
	const symbol_table *symbols;
	enum go_format format;
	unsigned pointer_size;
	unsigned instruction_unit;
	uint64_t count;
	uint64_t address;
	struct bytes bytes;
	uint64_t names, steps, list, records; /* Where these parts start in `bytes`. */
	uint64_t text;			      /* What entries count from. */
	uint8_t wrapper_id;		      /* 0 if unknown. */
};

struct go_function {
	uint64_t entry;
	const char *name;
	/* The stack that a caller sets aside for arguments and results. Negative if unknown. */
	int32_t argument_bytes;
	bool is_assembly; /* Known from Go 1.17 on. */
	/*
	 * The compiler wrote it to adapt a call and pass it on: between the two conventions, from a
	 * pointer or an outer struct to the receiver, from a method value, `go` or `defer`, or from
	 * an instance of a generic function to the code for its shape.
	 */
	bool is_wrapper;

	uint64_t arrays; /* Where the record's two arrays start in the table. */
	uint32_t step_table_count;
	uint8_t data_count;
};

/* False if @file is no Go program, or its table is missing or of an unknown format. */
bool go_table_open(struct go_table *table, elf_file *file, const symbol_table *symbols);
/* In address order. False past the last, or if the record is damaged. */
bool go_table_get(const struct go_table *table, uint64_t index, struct go_function *function);
/* The function whose code holds @address. False for the C code of a Go program. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Whether the instruction at @address of @function comes from a call that was inlined. */
bool go_table_is_inlined_at(const struct go_table *table, const struct go_function *function,
			    uint64_t address);
/* The name of the function that was inlined into @wrapper in place of its call, or NULL. */
const char *go_table_inlined_target(const struct go_table *table,
				    const struct go_function *wrapper);
