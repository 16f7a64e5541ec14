/* Globs, and filters that join them with ! & | ( ). */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	FILTER_MOST_DEPTH = 64,
	FILTER_MOST_BYTES = 16384,
};

/* libbpf.a defines a glob_match of its own. */
#define glob_match kp_glob_match

/*
 * Whether all of @text matches @pattern: * ? [a-z] [!a-z] [^a-z], and \ before a byte that stands
 * for itself. A [ that is never closed is an ordinary byte.
 */
bool glob_match(const char *pattern, const char *text);
/* The same for one line of source, with all blanks on both sides ignored: perf's lazy match. */
bool glob_match_line(const char *pattern, const char *line, size_t length);
/* Whether @text holds a wildcard that is not escaped. */
bool glob_is_pattern(const char *text);
/* @pattern, which is not empty, after its first byte, escaped byte or class. */
const char *glob_skip_element(const char *pattern);

typedef struct filter filter;

/* ! binds tightest, then &, then |. Fails with ERROR_USAGE and the position. */
filter *filter_new(const char *text, GError **error);
void filter_free(filter *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(filter, filter_free)

/* A NULL @root matches everything. */
bool filter_match(const filter *root, const char *name);
/* Tries a term that holds a colon on "@group:@name", and any other on @name alone. */
bool filter_match_event(const filter *root, const char *group, const char *name);
