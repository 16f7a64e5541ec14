/* From an instruction to the line that a person would call its own. */
#pragma once

#include "trace/why/cause.h"
#include "trace/why/path.h"
#include "trace/why/statement.h"

/* The calls that have led to a function, innermost first. */
struct callers {
	const struct routine *code;
	guint op;
	const struct callers *outer;
};

typedef struct source_line {
	const struct routine *code;
	struct site site; /* Its frame and position are those of the line. */
	GArray *frames;	  /* struct die: from the out-of-line function to the innermost copy. */
	guint depth;	  /* Of the line's frame among those. */
	struct source_position innermost; /* Its line is 0 if the debug info is in doubt. */
	function_text *text;		  /* These two are NULL without the source. */
	const struct phrase *phrase;
} source_line;

/*
 * A test often lies in a helper that was inlined, such as IS_ERR(). Then the line is that of the
 * innermost function that names the error @number, or may return one.
 */
source_line *source_line_new(const struct routine *code, guint op, uint64_t number);
/* The same for the last statement that has begun by that instruction. */
source_line *source_line_of_statement(const struct routine *code, guint op, uint64_t number);
void source_line_free(source_line *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_line, source_line_free)

bool source_line_equal(const source_line *left, const source_line *right);
/* Whether the debug info lets @taken come to the line's statement, and not only to its code. */
bool source_line_was_reached(const source_line *line, const path *taken);

/*
 * A compiler drops a test whose outcome it knows from an earlier branch, and that branch, at @step,
 * then seems to decide. These are the later tests (struct phrase) that may stand in its place.
 * Empty if the source agrees with the line. *@is_sure says whether there is only one, which was
 * passed or lies right under the line's.
 */
GPtrArray *source_line_list_dropped(const source_line *line, const path *taken, guint step,
				    uint64_t number, bool *is_sure);
/* To another phrase of its function. */
void source_line_move(source_line *line, const struct phrase *one);
/* Moves to the next `if` on that @side, if the compiler may have merged it into this one. */
bool source_line_move_to_twin(source_line *line, int side);

/* Adds the line and its callers to the places of @one, and quotes it. */
void culprit_add_line(struct culprit *one, const source_line *line, const struct callers *outer);
void culprit_add_callers(struct culprit *one, const struct callers *outer);
/* A function as a whole. @code may be NULL. */
void cause_add_function(struct cause *found, const char *name, const struct routine *code,
			const struct callers *outer);
