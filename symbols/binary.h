/*
 * A file that a recording maps: the kernel, a module, a program or a library. Nothing is opened
 * until a name is asked for.
 *
 * Places in one go by "offset": the file offset in a program, the distance from the start of its
 * text in a module, and the run-time address in anything else.
 */
#pragma once

#include "buildid-cache/image.h"
#include "dwarf/index/debug_info.h"
#include "dwarf/location/unwind.h"
#include "elf/kallsyms.h"
#include "perfdata/recording_info.h"

#define UNKNOWN_NAME "[unknown]"
#define INLINED_MARK " (inlined)"

struct symbol_options {
	struct search search;
	const char *kallsyms;
	bool keep_mangled;
	bool full_paths;
	void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
};

enum binary_kind {
	BINARY_PROGRAM,
	BINARY_KERNEL,
	BINARY_MODULE,
	BINARY_JIT,	/* Code that a process made, and named in /tmp/perf-PID.map. */
	BINARY_NO_FILE, /* Memory, a BPF program, or nothing known. */
};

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

struct binary {
	struct binary_set *set;
	enum binary_kind kind;
	bool in_kernel;
	char *path;		 /* As recorded. */
	char *name, *short_name; /* Safe to show. */
	char *build_id;		 /* NULL if none was recorded. */
	char *anchor;		 /* The kernel: the symbol that stood at `base`. */
	uint64_t base;		 /* ... and in a program, the offset of its text. */

	/* The rest is filled on first use. */
	bool symbols_tried, image_tried, lines_tried;
	const symbol_table *symbols;
	symbol_table *own_symbols, *stubs;
	kallsyms *own_list;	 /* For a module that was loaded after the set's list was read. */
	bool symbols_are_listed; /* They come from a list, where an offset is less by `shift`. */
	uint64_t shift;
	image *image;
	GError *no_image;
	uint64_t image_shift; /* The kernel: from run-time to link-time addresses. */
	debug_info *lines;
	unwind_table *unwind;
	GHashTable *functions, *nameless;
	GHashTable *positions, *inlined_calls, *inlined_functions; /* For symbols/source_lines.c. */
};

typedef struct binary_set {
	const struct symbol_options *options;
	const struct recording_info *info;
	GHashTable *by_name;
	GHashTable *build_ids; /* By path, for the first `files_seen` of the recording's list. */
	guint files_seen;
	GStringChunk *texts;
	struct binary *kernel; /* NULL until the recording maps it. */
	kallsyms *kallsyms;
	bool kallsyms_tried, kallsyms_is_live;
} binary_set;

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
