/* An open unit, and the set that it belongs to. dwarf/read/unit_set.h opens them. */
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
	elf_file *split_file; /* NULL if the unit is in the set's package. */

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
	GHashTable *types;     /* From the id of a struct type to its struct type_info. */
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
	struct unit_set *shared;       /* The file that dwz moved common entries to, or NULL. */
	struct unit_set *user;	       /* For that file: the set that refers to it. */
	struct split_package *package; /* Looked for when a split unit is first opened. */
	GHashTable *signatures;
	GHashTable *definitions;
	/* Appends the struct die of each type that may be called @name. May be NULL. */
	void (*list_types)(void *data, const char *name, GArray *entries);
	void *list_types_data;
	struct {
		uint32_t unit;
		GArray *rows;
	} line_tables[UNIT_LINE_TABLES_KEPT];
	unsigned next_line_table;
	struct abbrev_table last_abbrevs;
	GError *first_error;
	/* For dwarf/read/late_start.h. NULL where no function starts late. */
	elf_file *code;
	const struct symbol_table *symbols;
};

#define UNIT_IN_TYPES (UINT64_C(1) << 63)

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
