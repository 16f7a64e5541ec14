/* What -L, -V and -F show. Whatever they offer, the resolver accepts as typed. */
#pragma once

#include "base/filter.h"
#include "probe/plan/plan.h"
#include "probe/resolve/failure.h"
#include "probe/resolve/source_text.h"

struct line_listing {
	char *function; /* NULL for a file. */
	const char *path;
	source_text *text;
	unsigned base; /* The line that counts as 0: the declaration's, or none. */
	unsigned first;
	unsigned last;
	GArray *probeable; /* Rising line numbers. */
};

/* A struct line_listing for each function or file that @range names. */
GPtrArray *line_listings_new(target *opened, const line_range *range,
			     const struct plan_options *options, GError **error);

struct listed_variable {
	char *name;
	char *type;
	bool is_parameter;
	bool is_global;
	failure why;	/* Has no code if the variable can be read. */
	GArray *ranges; /* struct address_range in which a local can be read; only if asked for. */
};

struct variable_listing {
	struct plan_site *site;
	GArray *variables; /* struct listed_variable, by type and name. */
};

struct variable_query {
	const struct probe_point *point;
	const filter *wanted;
	bool externs;
	bool ranges;
};

/* A struct variable_listing for each site. */
GPtrArray *variable_listings_new(target *opened, const struct variable_query *query,
				 const struct plan_options *options, GError **error);

struct listed_function {
	char *name; /* As it must be typed. */
	const char *symbol;
	uint64_t address;
};

/* The functions that have a symbol and can be probed, by name. */
GArray *function_listing_new(target *opened, const filter *wanted, bool demangled);
/* The functions that were inlined everywhere, and so have no symbol. @opened owns the names. */
GPtrArray *inlined_function_names(const target *opened, const filter *wanted);
