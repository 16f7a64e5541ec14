/* The words of one C or C++ function as its source has them, before macros are expanded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A line and a column in one number, so that spots compare as they lie in the file. */
typedef uint64_t spot;

static inline spot spot_at(unsigned line, unsigned column)
{
	return line * (UINT64_C(1) << 32) + column;
}

static inline unsigned spot_line(spot at)
{
	return (unsigned)(at >> 32);
}

static inline unsigned spot_column(spot at)
{
	return (uint32_t)at;
}

/* A name, a literal, or one character of punctuation. */
struct token {
	spot at;
	const char *text; /* Not terminated. */
	unsigned length;
	bool may_follow_jump; /* One stands before it, in the branch of an #if that was not read. */
};

/*
 * The tokens (struct token) from line @first of @lines to the brace that closes the first body
 * there, whose opening brace is token *@body. Of the branches of an #if, the one is read that some
 * of the rising spots in @used lie in. NULL if there is no such body.
 */
GArray *tokens_of_function(const GPtrArray *lines, unsigned first, const GArray *used, guint *body);

bool token_is(const struct token *token, const char *text);
bool token_is_name(const struct token *token);
/* The first of the rising @spots that is not before @at; their number if there is none. */
guint spots_seek(const GArray *spots, spot at);
