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
	const struct recorded_event *event; /* For a latency, the one that begins it. */
	const char *name;		    /* Of the field; NULL for a latency. */
	const struct trace_field *field;
	struct pair *pair;
	key_layout *layout;
	GPtrArray *groups; /* One for each key, the largest first. */
	GHashTable *by_key;
	uint64_t missing; /* Samples too short to hold the field. */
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
void distribution_print(const struct distribution *spread, GString *out);
