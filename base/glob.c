#include "base/glob.h"

#include <glib.h>
#include <string.h>

/* Takes one byte of a pattern, which may be escaped. */
static unsigned char take_byte(const char **at)
{
	if (**at == '\\' && (*at)[1])
		(*at)++;
	return (unsigned char)*(*at)++;
}

/* The pattern after the class at @open, or NULL if it is never closed. */
static const char *class_match(const char *open, unsigned char byte, bool *matches)
{
	const char *at = open + 1;
	bool negated = *at == '!' || *at == '^';
	bool found = false;
	at += negated;
	/* A ] that comes first is a member. */
	for (const char *first = at; *at != ']' || at == first;) {
		if (!*at)
			return NULL;
		unsigned char low = take_byte(&at);
		unsigned char high = low;
		if (*at == '-' && at[1] && at[1] != ']') {
			at++;
			high = take_byte(&at);
		}
		found |= low <= byte && byte <= high;
	}
	*matches = found != negated;
	return at + 1;
}

/* The pattern after its first element, or NULL if that does not match @byte. */
static const char *element_match(const char *pattern, unsigned char byte)
{
	if (*pattern == '?')
		return pattern + 1;
	if (*pattern == '[') {
		bool matches;
		const char *rest = class_match(pattern, byte, &matches);
		if (rest)
			return matches ? rest : NULL;
	}
	return *pattern && take_byte(&pattern) == byte ? pattern : NULL;
}

/*
 * Not fnmatch(): that converts both strings to wide characters in a UTF-8 locale, and fails on
 * names that are not UTF-8. Only the last * is ever retried, so the time is at most quadratic.
 */
bool glob_match(const char *pattern, const char *text)
{
	const char *after_star = NULL;
	const char *retry = NULL;
	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
			if (!*pattern)
				return true;
			continue;
		}
		pattern = element_match(pattern, (unsigned char)*text++);
		if (pattern)
			continue;
		if (!after_star)
			return false;
		pattern = after_star;
		text = ++retry;
	}
	return !pattern[strspn(pattern, "*")];
}

bool glob_match_line(const char *pattern, const char *line, size_t length)
{
	g_autofree char *bare_pattern = g_malloc(strlen(pattern) + 1);
	char *out = bare_pattern;
	for (const char *at = pattern; *at; at++) {
		bool escaped = *at == '\\' && at[1];
		at += escaped;
		if (g_ascii_isspace(*at))
			continue;
		if (escaped)
			*out++ = '\\';
		*out++ = *at;
	}
	*out = '\0';

	g_autofree char *bare_line = g_malloc(length + 1);
	out = bare_line;
	for (size_t i = 0; i < length; i++)
		if (line[i] && !g_ascii_isspace(line[i]))
			*out++ = line[i];
	*out = '\0';
	return glob_match(bare_pattern, bare_line);
}

const char *glob_skip_element(const char *pattern)
{
	bool matches;
	const char *rest = *pattern == '[' ? class_match(pattern, 0, &matches) : NULL;
	if (rest)
		return rest;
	take_byte(&pattern);
	return pattern;
}

bool glob_is_pattern(const char *text)
{
	for (const char *at = text; *at;) {
		const char *next = glob_skip_element(at);
		if (*at == '*' || *at == '?' || (*at == '[' && next > at + 1))
			return true;
		at = next;
	}
	return false;
}
