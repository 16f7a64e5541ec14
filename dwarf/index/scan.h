/* Finds the functions, inlined copies and variables of a unit, for the index. */
#pragma once

#include "dwarf/index/index.h"
#include "dwarf/read/unit.h"

struct scanned_name {
	const char *text;
	const char *path; /* Where a function is declared; NULL for a variable. */
	uint32_t line;
	uint32_t hash;
	uint32_t path_hash;
};

/* Its strings live as long as the scanner and the sections. */
struct scanned_unit {
	GArray *names;	 /* struct scanned_name */
	GArray *entries; /* struct index_entry, whose `unit` is a place in `names`. */
	GArray *ranges;	 /* struct index_range */
};

enum {
	RECENT_SLOTS = 1024
};

struct recent {
	uint32_t key;  /* 0 in a free slot. */
	uint32_t name; /* A place in the unit's `names`. */
};

/* What one thread keeps from unit to unit. */
struct scanner {
	struct unit_set *units;
	GStringChunk *strings;
	GHashTable *declared;
	/* The rest is about the unit in hand. */
	struct unit *unit;
	struct scanned_unit *found;
	struct recent origins[RECENT_SLOTS]; /* By offset. */
	struct recent files[RECENT_SLOTS];   /* By number, plus one. */
};

/* Takes @units. */
void scanner_init(struct scanner *scanner, struct unit_set *units);
void scanner_clear(struct scanner *scanner);
/* Keeps what comes before any damage, which the unit set then reports. */
void scanner_scan(struct scanner *scanner, uint32_t number, struct scanned_unit *found);
void scanned_unit_clear(struct scanned_unit *found);
