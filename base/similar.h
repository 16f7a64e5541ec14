/* Finds the names nearest to a mistyped one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	SIMILAR_MOST = 4
};

struct similar {
	const char *typed;
	size_t length;
	uint64_t letters;  /* See letter_bit(). */
	unsigned distance; /* Of the names kept, or the most allowed while there are none. */
	unsigned count;
	const char *names[SIMILAR_MOST]; /* Borrowed. */
};

struct similar similar_start(const char *typed);
/* Whether an offer of @name would be kept. */
bool similar_is_near(const struct similar *similar, const char *name);
/* Cheap enough to call for every name in a kernel. */
void similar_offer(struct similar *similar, const char *name);
/* Adds "Did you mean ...?" to @error if a name was near enough. @prefix goes before each name. */
void similar_hint(const struct similar *similar, const char *prefix, GError **error);
