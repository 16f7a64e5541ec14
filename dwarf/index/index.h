/*
 * The index of one build's DWARF: flat tables that are mapped and searched in place. It is derived
 * data, so any change to its layout or meaning only needs a new INDEX_NAME.
 */
#pragma once

#include "dwarf/read/sections.h"

#define INDEX_NAME "index-5"
#define TYPE_NAMES_NAME "types-3" /* The same for the table of dwarf/scope/type_names.c. */

enum entry_kind {
	ENTRY_BODY,	   /* An out-of-line function, a clone or a split-off part. */
	ENTRY_INLINED,	   /* An inlined copy. */
	ENTRY_UNPLACED,	   /* A function that has lost its code, maybe by folding: see
			    * dwarf/sites/folding.h.
			    */
	ENTRY_VARIABLE,	   /* The definition of a global or file-scope variable. */
	ENTRY_DECLARATION, /* The first declaration of one, which may be all that there is. */
};

struct index_entry {
	uint32_t unit;
	uint32_t die;
	uint32_t function; /* The out-of-line function that an inlined copy lies in. */
	uint32_t kind;
};

struct index_name {
	uint32_t text;
	uint32_t first_entry; /* Its entries end where those of the next name start. */
};

struct index_range {
	uint64_t low;
	uint64_t size;
	uint32_t unit;
	uint32_t die; /* For a frame description: its offset in .debug_frame. */
};

struct index_file {
	uint32_t text;
	uint32_t first_function;
};

/* Where a function with code is declared. Sorted by line within each file. */
struct index_function {
	uint32_t line;
	uint32_t name;
};

enum index_table {
	TABLE_UNITS,
	TABLE_SHARED_UNITS,
	TABLE_TEXT,
	TABLE_NAMES,   /* With one more after the last; the same for files. */
	TABLE_BUCKETS, /* Linear probing: the number of a name plus one, or 0. */
	TABLE_ENTRIES,
	TABLE_RANGES,
	TABLE_FILES,
	TABLE_FUNCTIONS,
	TABLE_FRAMES,
	TABLE_SYMBOLS,
	/* Copies of the sections that had to be inflated or relocated. */
	TABLE_SECTIONS,
	TABLE_SHARED_SECTIONS = TABLE_SECTIONS + SECTION_COUNT,
	TABLE_COUNT = TABLE_SHARED_SECTIONS + SECTION_COUNT,
};

/* Tells apart files that have one build ID: before and after dwz or strip, or a damaged copy. */
struct index_key {
	uint64_t modified;
	uint64_t sizes[SECTION_COUNT + 1];
};

struct index_header {
	char name[16];
	struct index_key key;
	uint64_t sizes[TABLE_COUNT]; /* The tables follow in order, each on a multiple of 8. */
};

struct debug_index {
	struct bytes tables[TABLE_COUNT];
	GPtrArray *owners; /* The GBytes that the tables lie in. */
};

struct index_entries {
	const struct index_entry *items;
	size_t count;
};

/* Where to look for a text with the g_str_hash() @hash in a table of @count buckets. */
static inline uint32_t index_first_bucket(uint32_t hash, size_t count)
{
	return (uint32_t)((uint64_t)(hash * UINT32_C(0x9e3779b1)) * count >> 32);
}

/*
 * The name under which what derives from @file is stored: its build ID, or else one that is made
 * from its path. NULL if a change of the file might not show in its key.
 */
char *index_folder_of(const elf_file *file);
struct index_key index_key_of(const elf_file *debug);
/* False if @bytes is no index for @key. What the tables hold is checked as it is used. */
bool index_load(struct debug_index *index, GBytes *bytes, const struct index_key *key);
/* An array of struct bytes that make up the stored form. The first is @header. */
GArray *index_pieces(const struct debug_index *index, const struct index_key *key,
		     struct index_header *header);
void index_clear(struct debug_index *index);

uint32_t index_name_count(const struct debug_index *index);
const char *index_name(const struct debug_index *index, uint32_t number);
bool index_names_function(const struct debug_index *index, uint32_t number);
struct index_entries index_entries_of(const struct debug_index *index, uint32_t number);
/* Names are kept without scopes or template arguments; see qualified_name_key(). */
struct index_entries index_find(const struct debug_index *index, const char *name);
/*
 * The range of TABLE_RANGES or TABLE_FRAMES that holds @address, or NULL. Where the linker
 * kept one of several copies of a function, all claim its address; the first is the one kept.
 */
const struct index_range *index_range_at(const struct debug_index *index, enum index_table table,
					 uint64_t address);

/* The source files that declare a function with code. */
uint32_t index_file_count(const struct debug_index *index);
const char *index_file(const struct debug_index *index, uint32_t number);
size_t index_file_functions(const struct debug_index *index, uint32_t number,
			    const struct index_function **first);
