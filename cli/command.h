/* What a command declares: its options, its help and its entry point. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

enum option_flags {
	/* The value may be left out. The next word is taken unless it starts with '-'. */
	OPTION_VALUE_OPTIONAL = 1 << 0,
	/* Another spelling, left out of the help. */
	OPTION_HIDDEN = 1 << 1,
	/* An optional value that only counts when it is joined to the option: -z3. */
	OPTION_VALUE_GLUED = 1 << 2,
	/* Each bare word before -- is given as this option, in its place among the others. */
	OPTION_TAKES_WORDS = 1 << 3,
};

struct option_spec {
	int key;	   /* The command's own enum. */
	char letter;	   /* 0 if there is no short form. */
	const char *name;  /* NULL if there is no long form. */
	const char *value; /* What help and completion know the value by; NULL for a flag. */
	const char *help;  /* NULL ends the table. */
	unsigned flags;
};

struct given_option {
	int key;
	const char *value;
};

/* A parsed command line. Strings are borrowed from argv. */
struct arguments {
	GArray *options;  /* struct given_option, in the order typed. */
	GPtrArray *words; /* The rest, with a NULL after the last. */
	char **argv;	  /* All of it, from the program's name on. */
	bool help;
};

struct command {
	const char *name; /* Two words for a subcommand: "stat record". */
	const char *summary;
	const char *usage;    /* A line for each form, without the leading "kp NAME". */
	const char *examples; /* Whole command lines. */
	const struct option_spec *options;
	bool takes_workload; /* The first bare word ends kp's options. */
	/* Returns the exit status. If it sets @error, that is printed and the status is not 0. */
	int (*run)(const struct arguments *arguments, GError **error);
	const char *description; /* Paragraphs for the man page; may be NULL. */
};

/* What every command takes, before or after its name. Parsing applies them. */
extern const struct option_spec common_options[];

/* Applies the common options that @words start with, and moves past them. */
bool common_options_take(char ***words, GError **error);

/* Parses @argv, where argv[0] is the command's last word. -h and --help are always known. */
bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
		     char **argv, GError **error);
void arguments_clear(struct arguments *arguments);
/* The decimal value of the option @name, which must lie in @least..@most. */
bool option_number(const char *name, const char *value, guint64 least, guint64 most,
		   guint64 *number, GError **error);

/* The entry of @key, which @specs must hold, and its long name. */
const struct option_spec *option_find(const struct option_spec *specs, int key);
const char *option_name(const struct option_spec *specs, int key);
/* "-x, --exec PATH" */
char *option_forms(const struct option_spec *spec);
void help_print_overview(FILE *out);
void help_print_command(FILE *out, const struct command *command);
