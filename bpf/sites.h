/* Compiles the sites of a run into generated code, and into the tables that the C part goes by. */
#pragma once

#include "bpf/bind.h"
#include "bpf/generate.h"

struct site_options {
	enum sink sink;
	bool has_user_filter;
};

typedef struct compiled_sites {
	generator *code;
	GArray *sites;	       /* struct site_settings, by the index of each struct hit_site. */
	GArray *string_tests;  /* struct string_test */
	GArray *glob_elements; /* struct glob_element */
	__u8 work;	       /* As in struct program_settings. */
} compiled_sites;

compiled_sites *compiled_sites_new(const hit_tables *tables, const struct site_options *options,
				   struct binding *known, GError **error);
void compiled_sites_free(compiled_sites *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(compiled_sites, compiled_sites_free)

/* For SINK_COUNT: each table has one counter for its tail calls, and one for its other hits. */
static inline unsigned counter_of(const struct hit_table *table, bool is_tail_call)
{
	return table->index * 2 + is_tail_call;
}

/* Whether hits are added up by their call stack. */
bool tables_have_stack_keys(const hit_tables *tables);
