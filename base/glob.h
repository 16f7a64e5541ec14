/* Shell-style patterns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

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
