/* What has been counted, by key and bucket, and what could not be counted. */
#pragma once

#include "bpf/layout.h"
#include "probe/tables/table.h"

enum {
	DEFAULT_MAX_TALLIES = 32768,
	LARGEST_MAX_TALLIES = 1 << 24,
	ENTRIES_PER_STACK = 4,
};

/* The first fields of every table are the keys, then the value if measured, and last the sum. */
struct aggregation {
	unsigned key_count, field_count;
	enum measure measure;
	bool sums;
	unsigned max_entries; /* Pairs of a key and a bucket; 0 for the default. */
	bool has_intervals;
};

/* Sets where in a key each field of @tables lies, and the size of a key. */
void aggregation_lay_out(const struct aggregation *wanted, const hit_tables *tables,
			 struct program_settings *settings);

typedef struct tallies {
	struct key_field fields[MAX_KEY_FIELDS];
	size_t key_bytes;
	struct key_gap key_gap;
	unsigned max_entries;
	GHashTable *entries; /* From the GBytes of a struct tally_key to its struct tally. */
	uint64_t losses[LOSS_KINDS];
	uint64_t open_calls; /* At the end of the time that these cover. */
} tallies;

/* A call stack, with the number that stands for it in a key. */
struct kept_stack {
	uint64_t id;
	struct stack_trace trace;
};

/* Empty, and for up to @max_entries; hits past those become LOSS_MAP_FULL. */
tallies *tallies_new(const struct program_settings *settings, unsigned max_entries);
void tallies_free(tallies *counted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tallies, tallies_free)

/* For hits that kp adds up itself. */
void tallies_add(tallies *counted, const struct tally_key *key, const struct tally *more);
/* Moves everything out of the BPF map @fd. */
bool tallies_drain(tallies *counted, int fd, GError **error);
/* Adds the later @more to @total. */
void tallies_merge(tallies *total, const tallies *more);

/* The field @index of @key, whose table gives it @type. Its text points into the key. */
struct datum tallies_read_key(const tallies *counted, const struct tally_key *key, unsigned index,
			      const struct value_type *type);
