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

/* A small value that borrows from the file. */
struct go_table {
	elf_file *file;
	enum go_format format;
	unsigned pointer_size;
	unsigned instruction_unit;
	uint64_t count;
	uint64_t address;
	struct bytes bytes;
	uint64_t names, steps, list, records; /* Where these parts start in `bytes`. */
	uint64_t units, files;		      /* The same, from Go 1.16 on. */
	uint64_t function_data; /* The address that references to further data count from. */
	uint64_t text;		/* What entries count from. */
	uint8_t wrapper_id;	/* 0 if unknown. */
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

	uint64_t next_entry;
	uint32_t stack_steps, file_steps, line_steps, unit;
	uint64_t arrays; /* Where the record's two arrays start in the table. */
	uint32_t step_table_count;
	uint8_t data_count;
};

/* False if @file is no Go program, or its table is missing or of an unknown format. */
bool go_table_open(struct go_table *table, elf_file *file, const symbol_table *symbols);
/* The same without symbols: the table is at @address, and the code starts at @text. */
bool go_table_open_at(struct go_table *table, elf_file *file, uint64_t address, uint64_t text);
/* The symbol that stands for `function_data`. */
const char *go_table_data_symbol(const struct go_table *table);
/* Whether `function_data` leads to inlined calls that make sense. */
bool go_table_confirms_data(const struct go_table *table);
/* In address order. False past the last, or if the record is damaged. */
bool go_table_get(const struct go_table *table, uint64_t index, struct go_function *function);
/* The function whose code holds @address. False for the C code of a Go program. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Without the padding that follows it. 0 if unknown. */
uint64_t go_table_size(const struct go_table *table, const struct go_function *function);
/* The source file of the instruction at @address, or NULL. Known from Go 1.16 on. */
const char *go_table_position(const struct go_table *table, const struct go_function *function,
			      uint64_t address, unsigned *line);
/*
 * The name of the innermost function that was inlined at *@address, or NULL. Moves *@address to an
 * instruction that has the position of the call.
 */
const char *go_table_leave_inlined(const struct go_table *table, const struct go_function *function,
				   uint64_t *address);

/* Whether the instruction at @address of @function comes from a call that was inlined. */
bool go_table_is_inlined_at(const struct go_table *table, const struct go_function *function,
			    uint64_t address);
/* The name of the function that was inlined into @wrapper in place of its call, or NULL. */
const char *go_table_inlined_target(const struct go_table *table,
				    const struct go_function *wrapper);
