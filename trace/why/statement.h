/* The statements of a function's source, as far as they are needed to quote a test. */
#pragma once

#include "dwarf/lines/outline.h"

/* A run of tokens: `if (...)` and its like, or all up to a semicolon. */
struct phrase {
	guint first, last;
};

typedef struct function_text {
	const GPtrArray *lines; /* Borrowed. */
	GArray *tokens, *phrases;
	outline *shape; /* NULL if the text cannot be followed. */
} function_text;

/* The function that is declared at line @declared of @lines; or NULL. */
function_text *function_text_new(const GPtrArray *lines, unsigned declared);
void function_text_free(function_text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(function_text, function_text_free)

bool function_text_mentions(const function_text *text, const char *name);
/* Whether its file has a static variable @name. */
bool function_text_sees_static(const function_text *text, const char *name);
/* The first phrase that has a part on @line; or NULL. */
const struct phrase *function_text_find(const function_text *text, unsigned line);
unsigned phrase_first_line(const function_text *text, const struct phrase *one);
unsigned phrase_last_line(const function_text *text, const struct phrase *one);
/* Whether it is no test, and has the word @name. */
bool phrase_uses(const function_text *text, const struct phrase *one, const char *name);
/* The innermost test whose body holds it; or NULL. */
const struct phrase *phrase_find_guard(const function_text *text, const struct phrase *one);
/* For `x = ...;`, the next phrase if that is an `if` about x; or NULL. */
const struct phrase *phrase_find_check(const function_text *text, const struct phrase *one);
/* Whether it is `if (...) goto again`, with that label before it. */
bool phrase_retries(const function_text *text, const struct phrase *one);
/* Each variable in it, with the members that follow: "attr->key_size". The array frees them. */
GPtrArray *phrase_list_variables(const function_text *text, const struct phrase *one);
/* The `if` just before (@side -1) or after (1) the `if` @one, if both guard the same statement. */
const struct phrase *phrase_find_twin(const function_text *text, const struct phrase *one,
				      int side);
