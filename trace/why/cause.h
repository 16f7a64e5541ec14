/* What kp why has found out about one failure. Everything here owns its members. */
#pragma once

#include "base/json.h"

struct place {
	char *function;
	char *file;    /* As the build names it; NULL if unknown. */
	unsigned line; /* 0 if unknown. */
	bool is_inlined;
};

/* Values, as kp trace shows them. Both are NULL if none was read. */
struct shown_values {
	char *text;
	json_object *json;
};

/* A function that has made the error or may have, with the line if that is known. */
struct culprit {
	GArray *places;	 /* Itself, and then each caller with the line of its call. */
	GStrv statement; /* The source around that line; or NULL. */
	unsigned statement_line;
	struct place test; /* If the deciding test was inlined into that line: where it is. */
	struct shown_values values;
};

struct cause {
	GPtrArray *culprits;
	bool is_certain; /* Then there is one culprit. Otherwise they are candidates. */
	bool is_open;	 /* Another occurrence would tell more. */
	char *note;	 /* A sentence: why there is no more to say. May be NULL. */
	/* If the line has tested the result of a call that failed: "fget returned NULL", and why.
	 */
	char *lead;
	struct cause *deeper;
};

struct cause *cause_new(void);
void cause_free(struct cause *found);
void cause_note(struct cause *found, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Whether it, or a deeper one, is open. */
bool cause_is_open(const struct cause *found);
/* Text that is equal for equal causes, whatever their values. A deeper cause only adds to it. */
char *cause_identify(const struct cause *found);

/* Its places are to be added, innermost first. */
struct culprit *cause_add_culprit(struct cause *found);
/* Copies the strings. */
void culprit_add_place(struct culprit *one, const char *function, const char *file, unsigned line,
		       bool is_inlined);
void shown_values_clear(struct shown_values *values);

static inline struct place *culprit_place(const struct culprit *one, guint index)
{
	return &g_array_index(one->places, struct place, index);
}
