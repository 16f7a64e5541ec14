/* The matches that have been found for the word at the cursor. */
#pragma once

#include "cli/command.h"

enum completion_kind {
	COMPLETION_WORDS,
	COMPLETION_PARTIAL, /* More may follow in the same word, so no blank is added. */
	COMPLETION_FILES,
	COMPLETION_FOLDERS,
	COMPLETION_COMMANDS,
};

struct completion {
	const struct command *command;
	struct arguments arguments; /* Up to the cursor. */
	const char *typed;	    /* The start of the name that is being completed. */
	enum completion_kind kind;
	GPtrArray *lines;
};

/* Takes @name if it starts with what was typed. @meaning may be NULL. */
void completion_offer(struct completion *state, const char *name, const char *meaning);
/* Moves `typed` past the last of the bytes in @separators. */
void completion_skip(struct completion *state, const char *separators);
/* The last value that the option --@name was given, or NULL. */
const char *completion_option(const struct completion *state, const char *name);

/* The option @key of the command that is being completed, or the end of its table. */
const struct option_spec *completion_spec(const struct completion *state, int key);
