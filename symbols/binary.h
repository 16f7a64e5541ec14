/*
 * A file that a recording maps: the kernel, a module, a program or a library. Nothing is opened
 * until a name is asked for.
 *
 * Places in one go by "offset": the file offset in a program, the distance from the start of its
 * text in a module, and the run-time address in anything else.
 */
#pragma once

#include "symbols/binary_state.h"

#define UNKNOWN_NAME "[unknown]"
#define INLINED_MARK " (inlined)"

/* A function or variable. There is one of these for each, so pointers can be compared. */
struct function {
	struct binary *binary;
	uint64_t address; /* In the symbol table. */
	uint64_t size;	  /* 0 if unknown. */
	enum symbol_binding binding;
	bool is_nameless; /* Stands for one offset that no symbol covers, and is called "0x...". */
	bool is_inlined;  /* Stands for all of its inlined copies, and has no address. */
	char name[];	  /* Demangled, and safe to show. */
};

/* Both are borrowed. */
binary_set *binary_set_new(const struct symbol_options *options, const struct recording_info *info);
void binary_set_free(binary_set *set);
/* The one binary of this @path and @build_id. For NULL, the recording's list of IDs is asked. */
struct binary *binary_set_get(binary_set *set, enum binary_kind kind, bool in_kernel,
			      const char *path, const char *build_id);

/* Only its name is set. Free it with g_free(). */
struct function *function_new(struct binary *binary, const char *name);
/* Gives a binary without a file its only symbol. */
void binary_define(struct binary *binary, const char *name, uint64_t address, uint64_t size);

/* What covers @offset, and how far into it that lies; NULL if nothing does. */
const struct function *binary_function(struct binary *binary, uint64_t offset, uint64_t *distance);
/* The same for a link-time address of a program, which may be one of a variable. */
const struct function *binary_function_at(struct binary *binary, uint64_t address,
					  uint64_t *distance);
const struct function *binary_nameless(struct binary *binary, uint64_t offset);

/* Its files, or NULL and the reason in `no_image`. */
image *binary_image(struct binary *binary);
/* The link-time address of @offset in those files. */
bool binary_address(struct binary *binary, uint64_t offset, uint64_t *address);
/* NULL if there is no file. */
unwind_table *binary_unwind_table(struct binary *binary);
/* Read when they are first needed. NULL if there are none. */
const symbol_table *binary_symbols(struct binary *binary);
