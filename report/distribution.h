/* How the values of a field, or the times between two events, are spread. */
#pragma once

#include "base/histogram.h"
#include "report/pairs.h"
#include "report/sort_key.h"

struct distribution_group {
	GString *key;
	histogram *values;
	uint64_t count;
};

struct distribution {
	const struct recorded_event *event; /* For a latency, the one that begins it, if any. */
	const char *name;		    /* Of the field; NULL for a latency. */
	const struct trace_field *field;
	struct pair *pair;
	key_layout *layout;
	GPtrArray *groups; /* One for each key, the largest first. */
	GHashTable *by_key;
	enum histogram_kind kind;
	bool is_grouped_at_end; /* The keys of a latency are those of its end. */
	uint64_t
		unread[DATUM_MISSING + 1]; /* Samples that were left out, by their value's state. */
	uint64_t unfit; /* Those from sites at which the field is of a type that cannot be added. */
};

typedef struct distributions {
	const struct sort_order *order;
	GPtrArray *list; /* struct distribution */
	pairs *pairs;	 /* Each of them gets a distribution of its latency. */
} distributions;

/* @order, which is borrowed, splits each into groups. */
distributions *distributions_new(const struct sort_order *order);
void distributions_free(distributions *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(distributions, distributions_free)

/* Adds one for each of @events that has the field @name, which is borrowed. */
bool distributions_add_field(distributions *set, const GPtrArray *events, const char *name,
			     GError **error);
/* Reads all of @source. */
void distributions_collect(distributions *set, replay *source);
/* The value of a typed field that @bar stands for. False if it is not just one. */
bool distribution_bar_value(const struct distribution *spread, const struct histogram_bar *bar,
			    struct datum *value);
void distribution_print(const struct distribution *spread, GString *out);
