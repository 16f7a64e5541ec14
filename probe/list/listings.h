/* What -L, -V, -F and --type show. Whatever they offer, the resolver accepts as typed. */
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

struct listed_member {
	const char *name; /* NULL for a base class, or if it has none. */
	char *type;
	uint64_t bit_offset; /* From the start of the outermost type. */
	uint64_t size;
	unsigned bit_size; /* 0 unless it is a bitfield. */
	unsigned depth;	   /* It lies in the nearest one before it that has less. */
	bool has_offset;
};

typedef struct type_listing {
	char *name;
	char *meaning; /* Of a typedef; otherwise NULL. */
	uint64_t size;
	bool is_signed;
	GArray *members;     /* struct listed_member */
	GArray *enumerators; /* struct type_enumerator */
} type_listing;

/* A type_listing for each different type that is called @text. */
GPtrArray *type_listings_new(target *opened, const char *text, GError **error);

struct listed_function {
	char *name; /* As it must be typed. */
	const char *symbol;
	uint64_t address;
};

/* The functions that have a symbol and can be probed, by name. */
GArray *function_listing_new(target *opened, const filter *wanted, bool demangled);
/* The functions that were inlined everywhere, and so have no symbol. @opened owns the names. */
GPtrArray *inlined_function_names(const target *opened, const filter *wanted);
