/*
 * `kp __complete LINE`, for the scripts in packaging/. It prints a word that tells the shell what
 * to do, and then a line for each match: what to add to the line, and perhaps a tab and a meaning.
 */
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

void complete_line(const char *line);

/* Takes @name if it starts with what was typed. @meaning may be NULL. */
void completion_offer(struct completion *state, const char *name, const char *meaning);
/* Moves `typed` past the last of the bytes in @separators. */
void completion_skip(struct completion *state, const char *separators);
/* The last value that the option --@name was given, or NULL. */
const char *completion_option(const struct completion *state, const char *name);

void complete_processes(struct completion *state);
void complete_modules(struct completion *state);
void complete_events(struct completion *state);
void complete_installed_probes(struct completion *state);
/* A function or a marker, and after it the variables there. */
void complete_probe(struct completion *state);
