/* The tables from which the BPF programs learn which site was hit, and what to read there. */
#pragma once

#include "bpf/watched.h"

/* Something that is read at each hit. */
struct tally_field {
	const char *name;
	enum field_source source;
	bool is_string;
};

struct site_place {
	struct site_key key;
	__u32 site;
};

typedef struct site_tables {
	GArray *probes; /* struct probe_settings, one for each watched probe. */
	GArray *sites;	/* struct site_readings, all different. */
	GArray *places; /* struct site_place */
	unsigned most_loads;
	bool has_tests;
	bool needs_entry_address;
	bool needs_dispatch; /* That, or a SITE_BY_FILE_OFFSET. */
	bool needs_thread_local;
} site_tables;

/*
 * For @probes (struct watched_probe), which read @fields (struct tally_field) and a filter's
 * @arguments (names); either may be NULL. A pair reads a field at its end only if its beginning
 * lacks it.
 */
site_tables *site_tables_new(const GPtrArray *probes, const GArray *fields,
			     const GPtrArray *arguments, GError **error);
void site_tables_free(site_tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(site_tables, site_tables_free)
