/* What is probed: a kernel, a module or a program, with all that is known about it. */
#pragma once

#include "buildid-cache/image.h"
#include "code/functions.h"
#include "dwarf/sites/site.h"
#include "elf/instruction.h"
#include "elf/kallsyms.h"
#include "elf/kernel_text.h"
#include "probe/resolve/btf.h"
#include "tracefs/definition.h"
#include "tracefs/features.h"

typedef struct target {
	struct search search;
	image *image;
	const struct arch *arch;
	debug_info *debug; /* NULL without DWARF; image_need_debug() says why. */
	const symbol_table *symbols;
	kernel_text *text; /* NULL for a program, and for a kernel or module without its file. */
	function_map *functions; /* NULL unless it is a program. */
	/* What the kernel that will take the probes understands. */
	struct tracefs_features features;

	/* Made on first use. */
	symbol_table *own_symbols;
	kallsyms *kallsyms;
	struct call_frames *own_frames;
	kernel_btf *btf;
	kernel_btf *base_btf;
	GHashTable *per_cpu_lines;
	GHashTable *source_texts;
	GHashTable *value_names; /* For probe/values/value_names.h. */
	const expr *errno_address;
	bool btf_tried;
	bool kallsyms_tried;
} target;

/* @name is what -m or -x was given, and NULL for the kernel. Borrows the strings of @search. */
target *target_open(enum image_kind kind, const char *name, const struct search *search,
		    GError **error);
void target_free(target *opened);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(target, target_free)

static inline bool target_is_program(const target *opened)
{
	return opened->image->kind == IMAGE_PROGRAM;
}

/* Fails if probes made for @opened would land in some other build on this machine. */
bool target_check_live(target *opened, GError **error);
/* For messages: "the kernel", "module btrfs" or a path. */
char *target_describe(const target *opened);
/* "probe", or for a program "probe_" and the start of its name. */
char *target_default_group(const target *opened);
/* The running kernel's symbols, or NULL if they cannot be read or are of another release. */
kallsyms *target_kallsyms(target *opened);
/* The types of a kernel or module that has no DWARF; or NULL. */
kernel_btf *target_btf(target *opened);
/* The same, or for a module with DWARF its kernel's, as it has only the types that it uses. */
kernel_btf *target_other_types(target *opened);
/* Where a program's frames are, with or without debug info. */
struct call_frames *target_frames(target *opened);
/* Whether a part of a function starts at @address, to which only jumps lead. */
bool target_starts_fragment(const target *opened, uint64_t address);
/* The struct code of each range that the debug info gives for @entry's function; maybe none. */
GArray *target_pieces(target *opened, const struct site *entry);
/* The graph of the program's function that starts at @entry. */
graph *target_graph(target *opened, const struct site *entry, GError **error);
/* The code of the function around @address; empty if the file or the symbol's size is missing. */
struct code target_code(target *opened, uint64_t address);

/* Between link-time addresses and those of the running kernel. */
bool target_kernel_shift(target *opened, uint64_t *shift, GError **error);
/*
 * A symbol, and an @offset from it, by which the kernel finds its variable at @address; or NULL.
 * Without @prefers_own, a variable of the kernel itself counts from the start of its code.
 */
const char *target_data_anchor(target *opened, uint64_t address, bool prefers_own,
			       uint64_t *offset);
/* Whether the running kernel's symbol @name is a per-CPU variable. @opened may be NULL. */
bool target_symbol_is_per_cpu(target *opened, const char *name);
/* A definition without names or arguments for the instruction at the link-time @address. */
probe_def *target_place(target *opened, uint64_t address, GError **error);
