/* Filters that join globs with ! & | ( ). */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	FILTER_MOST_DEPTH = 64,
	FILTER_MOST_BYTES = 16384,
};

typedef struct filter filter;

/* ! binds tightest, then &, then |. Fails with ERROR_USAGE and the position. */
filter *filter_new(const char *text, GError **error);
void filter_free(filter *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(filter, filter_free)

/* A NULL @root matches everything. */
bool filter_match(const filter *root, const char *name);
/* Tries a term that holds a colon on "@group:@name", and any other on @name alone. */
bool filter_match_event(const filter *root, const char *group, const char *name);
