/*
 * The statements of one source function, and which can run right after which.
 *
 *   int f(int n) {       entry  -> test
 *     if (n < 0)         test   -> return, call
 *       return -1;       return -> exit
 *     return g(n);       call   -> exit
 *   }
 */
#pragma once

#include "dwarf/lines/tokens.h"

enum {
	NO_STATEMENT = G_MAXUINT,
	MAX_STATEMENTS = 8192,
	/* Every outline starts with these two. */
	OUTLINE_ENTRY = 0,
	OUTLINE_EXIT = 1,
};

enum statement_kind {
	STATEMENT_JUNCTION, /* Only joins paths, and has no text. */
	STATEMENT_ENTRY,    /* From the function's name to its opening brace. */
	STATEMENT_PLAIN,
	STATEMENT_KEYWORD, /* The `do`, `for` or `while` that starts a loop. It runs once. */
	STATEMENT_TEST,	   /* What an `if`, a `switch` or a loop decides by. */
};

struct statement {
	enum statement_kind kind;
	spot start, end;  /* Where its first and last tokens start. */
	guint test;	  /* The innermost test that it depends on. A keyword has its loop's. */
	guint loop;	  /* The test of the innermost loop that repeats it. */
	guint outer_loop; /* For the test of a loop, whose `loop` is itself: the next one. */
	guint breaks_to, continues_to; /* Such a test has those of its body. */
	guint text_hash;
	bool is_first; /* Nothing runs between its test and it. */
	bool is_switch;
	bool is_constant; /* A test that always goes one way, as in `while (1)`. */
	bool is_inert;	  /* It neither calls, assigns nor jumps: `int i;`. */
	bool has_choice;  /* Some part of it may not run: it has ?:, && or ||. */
	bool has_call;
	bool has_store;	   /* It assigns to an element, or to a member through a pointer. */
	bool may_be_macro; /* It is `NAME(...);`, and so may hide a jump. */
	bool is_jump;
	bool hides_jump;
	bool is_label; /* A goto may lead here. */
	bool recurses;
};

struct outline_edge {
	guint from, to;
};

/* A name that stands before a bracket. */
struct outline_call {
	guint statement;
	guint name_hash;
};

static inline guint text_hash(guint hash, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = hash * 33 + (guchar)text[i];
	return hash;
}

typedef struct outline {
	GArray *statements; /* Those with text are in the order of the source. */
	GArray *edges;
	GArray *calls;
	GArray *starts;	 /* The spot of each statement with text. */
	GArray *numbers; /* And its number. */
	bool is_guess;
} outline;

/*
 * Reads the C or C++ function @name that is declared at line @declared of @lines. @used holds the
 * rising spots that the debug info has for it. NULL if the text cannot be followed, or if those
 * spots show that it is not the text that was compiled.
 */
outline *outline_parse(const GPtrArray *lines, unsigned declared, const char *name,
		       const GArray *used);
/* Without the text: from the rising spots of GCC's statement markers, by their indentation. */
outline *outline_guess(unsigned declared, const GArray *markers, const GArray *label_lines);

outline *outline_new(void);
void outline_free(outline *shape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(outline, outline_free)
/* Returns its number. */
guint outline_add(outline *shape, const struct statement *statement);
/* Does nothing if either is NO_STATEMENT. */
void outline_link(outline *shape, guint from, guint to);

static inline struct statement *outline_statement(const outline *shape, guint number)
{
	return &g_array_index(shape->statements, struct statement, number);
}

/* The statement whose text holds @at, or NO_STATEMENT. Column 0 stands for a line's first. */
guint outline_find(const outline *shape, spot at);
