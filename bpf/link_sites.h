/* Which sites a link of bpf/links.h can take. */
#pragma once

#include "bpf/attached.h"

enum {
	ENDBR_BYTES = 4
};

struct linked_site {
	enum attach_way way; /* ATTACH_EVENT if no link takes it. */
	uint64_t address;    /* Of the function in the running kernel, or in the program's file. */
	unsigned padding;    /* From a function's address to where ftrace has its call, if known. */
};

/* One for each site of @tables, by its index. Free it with g_free(). */
struct linked_site *link_sites_choose(const hit_tables *tables, struct link_choice choice,
				      struct binding *known, GError **error);
/* Whether @site runs after the others on its instruction. */
bool site_runs_last(const struct hit_site *site);
