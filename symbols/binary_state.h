/* What is known of a recorded file so far. symbols/binary.h fills it in on demand. */
#pragma once

#include "buildid-cache/image.h"
#include "dwarf/index/debug_info.h"
#include "dwarf/location/unwind.h"
#include "elf/kallsyms.h"
#include "perfdata/recording_info.h"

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

struct binary {
	struct binary_set *set;
	enum binary_kind kind;
	bool in_kernel;
	char *path;		 /* As recorded. */
	char *name, *short_name; /* Safe to show. */
	char *build_id;		 /* NULL if none was recorded. */
	char *anchor;		 /* The kernel: the symbol that stood at `base`. */
	uint64_t base;		 /* ... and in a program or module, the offset of its text. */
	uint64_t start, end;	 /* A module: where it was mapped. */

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
