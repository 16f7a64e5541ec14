/*
 * The units of one file, each opened when it is first needed. A set is for one thread.
 *
 * kp reads entries with the decoder that its index scanner needs anyway. libdw reaches a unit only
 * by walking every header before it, and that alone takes longer than a whole query may.
 */
#pragma once

#include "dwarf/read/abbrev.h"
#include "dwarf/read/sections.h"

struct unit {
	struct unit_set *set;
	uint32_t number;
	struct bytes bytes; /* From its header on. Entries go by their offset in here. */
	uint64_t offset;    /* Of `bytes` in its section. */
	uint32_t root;
	struct encoding encoding;
	struct abbrev_table abbrevs;
	/* The set's, or for a split unit those of its .dwo file. Lines and addresses never move. */
	const struct debug_sections *sections;
	struct debug_sections *split;

	uint64_t base_address;
	uint64_t addr_base;
	uint64_t str_offsets_base;
	uint64_t rnglists_base;
	uint64_t loclists_base;
	uint64_t ranges_base;
	uint64_t line_offset; /* UINT64_MAX if it has no line table. */
	const char *name;
	const char *directory;
	const char *producer;
	unsigned language;

	uint64_t signature; /* Of a type unit or a split unit. */
	uint32_t signed_type;
	GHashTable *namespaces;	  /* For namespace_contents(). */
	GHashTable *outer_scopes; /* Of functions, by offset; for outer_scope_find(). */
	GHashTable *variables; /* The offsets of those at file scope, by name; made when needed. */
	struct file_table *files;
};

enum {
	UNIT_LINE_TABLES_KEPT = 8
};

struct unit_set {
	const struct debug_sections *sections;
	const uint64_t *offsets; /* Rising. Those in .debug_types come last, with UNIT_IN_TYPES. */
	uint32_t count;
	struct unit **open;
	struct unit_set *shared; /* The file that dwz moved common entries to, or NULL. */
	struct unit_set *user;	 /* For that file: the set that refers to it. */
	GHashTable *signatures;
	GHashTable *definitions;
	struct {
		uint32_t unit;
		GArray *rows;
	} line_tables[UNIT_LINE_TABLES_KEPT];
	unsigned next_line_table;
	struct abbrev_table last_abbrevs;
	GError *first_error;
};

#define UNIT_IN_TYPES (UINT64_C(1) << 63)

/* The offset of each unit, as uint64_t. Sets *@damaged if some bytes belong to none. */
GArray *unit_offsets_read(const struct debug_sections *sections, bool *damaged);

/* Borrows @sections and @offsets, and takes @shared. */
struct unit_set *unit_set_new(const struct debug_sections *sections, const uint64_t *offsets,
			      uint32_t count, struct unit_set *shared);
void unit_set_free(struct unit_set *set);

/* NULL if it cannot be read; the set keeps the first such reason. */
struct unit *unit_set_get(struct unit_set *set, uint32_t number);
/* The unit that holds @offset of .debug_info. */
struct unit *unit_set_at(struct unit_set *set, uint64_t offset);
struct unit *unit_set_signed(struct unit_set *set, uint64_t signature);
/* Frees a unit that nothing refers to any more. */
void unit_set_close(struct unit_set *set, uint32_t number);

bool unit_is_c(const struct unit *unit);
bool unit_is_cxx(const struct unit *unit);
bool unit_is_c_or_cxx(const struct unit *unit);
bool unit_is_from_gcc(const struct unit *unit);
/* Or from rustc, which calls itself "clang LLVM". */
bool unit_is_from_clang(const struct unit *unit);
/* Whether the options that GCC recorded say so. False says nothing. */
bool unit_was_optimized(const struct unit *unit);
/* Entry @index of the unit's part of .debug_addr; 0 if there is none. */
uint64_t unit_address(const struct unit *unit, uint64_t index);
