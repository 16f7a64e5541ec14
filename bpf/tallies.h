/* What the BPF programs have counted, by key and bucket, and what they could not count. */
#pragma once

#include "bpf/sites.h"

enum {
	TALLIES_DEFAULT_MOST = 32768,
	TALLIES_LARGEST_MOST = 1 << 24,
};

/* What to count. */
struct tally_question {
	GArray *fields; /* struct tally_field: the keys, then the value if measured, then the sum.
			 */
	unsigned key_count;
	enum measure measure;
	bool sums;
	unsigned most; /* Pairs of a key and a bucket; 0 for the default. */
	bool has_intervals;
};

/* Sets where in an observation each field lies, and the size of a key. */
void tally_question_lay_out(const struct tally_question *question,
			    struct program_settings *settings);

typedef struct tallies {
	struct field_settings fields[FIELDS_MOST];
	size_t key_bytes;
	unsigned most;
	GHashTable *entries; /* From the GBytes of a struct tally_key to its struct tally. */
	uint64_t mishaps[MISHAPS];
	uint64_t open_calls; /* At the end of the time that these cover. */
} tallies;

/* Empty, and for up to @most entries; hits past those become MISHAP_MAP_FULL. */
tallies *tallies_new(const struct program_settings *settings, unsigned most);
void tallies_free(tallies *counted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tallies, tallies_free)

/* Moves everything out of the BPF map @fd. */
bool tallies_drain(tallies *counted, int fd, GError **error);
/* Adds the later @more to @total. */
void tallies_merge(tallies *total, const tallies *more);
/* The bytes of the key field @index in @key, and how many there are. */
const char *tallies_field(const tallies *counted, const struct tally_key *key, unsigned index,
			  size_t *size);
