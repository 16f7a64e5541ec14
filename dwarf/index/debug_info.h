/* The DWARF of one build, with its index. A handle is for one thread. */
#pragma once

#include "dwarf/read/source_position.h"
#include "elf/arch.h"
#include "elf/dead_ends.h"
#include "elf/kernel_text.h"
#include "elf/symbols.h"

typedef struct debug_info debug_info;

/* Where indexes are kept: store_load() and store_save() of the build-id cache. */
struct index_store {
	GBytes *(*load)(const char *build_id, const char *name);
	bool (*save)(const char *build_id, const char *name, const struct bytes *pieces,
		     size_t count, GError **error);
	bool maps_files; /* What load() returns is a read-only mapping, whose pages can be given
			    back. */
};

/* The function that dwarf/sites/body.c has read last. It is freed with the handle. */
struct kept_body {
	struct body *body;
	void (*free_body)(struct body *body);
};

/*
 * @code holds the instructions, @debug the DWARF and @shared (or NULL) what dwz moved out of it;
 * all are borrowed. Builds the index unless @store, which may be NULL, has a sound one.
 */
debug_info *debug_info_open(elf_file *code, elf_file *debug, elf_file *shared,
			    const struct index_store *store, GError **error);
void debug_info_free(debug_info *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(debug_info, debug_info_free)

const struct arch *debug_info_arch(const debug_info *info);
elf_file *debug_info_code(const debug_info *info);
const symbol_table *debug_info_symbols(const debug_info *info);
/* The table of dwarf/scope/type_names.c, from the store or else from @build. */
const symbol_table *debug_info_type_names(debug_info *info,
					  symbol_table *(*build)(debug_info *info));
const struct debug_index *debug_info_index(const debug_info *info);
struct unit_set *debug_info_units(const debug_info *info);
struct call_frames *debug_info_frames(debug_info *info);
dead_ends *debug_info_dead_ends(debug_info *info);
/* A GArray for each unit that dwarf/sites/folding.c has searched. */
GHashTable *debug_info_thunks(debug_info *info);
kernel_text *debug_info_kernel_text(debug_info *info);
struct kept_body *debug_info_kept_body(debug_info *info);
/* Why some of the DWARF could not be read, or NULL. The rest is still used. */
const GError *debug_info_damage(const debug_info *info);

/* The out-of-line function whose code holds @address. */
bool debug_info_function_at(debug_info *info, uint64_t address, struct die *function);
/* The source line of the instruction at @address. The path lives as long as @info. */
struct source_position debug_info_position(debug_info *info, uint64_t address);

/* Call it for each step of a long query. It keeps the pages that were read from piling up. */
void debug_info_shed_pages(debug_info *info);
