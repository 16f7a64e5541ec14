/* One value of a hit, read by all that is known of its type. */
#pragma once

#include "perfdata/tracepoint.h"
#include "probe/plan/plan.h"
#include "value/datum.h"

enum traced_kind {
	TRACED_UNSEEN,	    /* An argument of a call whose entry was not seen. */
	TRACED_UNAVAILABLE, /* Other sites have it, but this one does not. */
	TRACED_FAULT,	    /* The kernel could not read it. */
	TRACED_SIGNED,
	TRACED_UNSIGNED,
	TRACED_HEX,
	TRACED_BOOLEAN,
	TRACED_CHARACTER,
	TRACED_FLOAT,
	TRACED_TEXT,
	TRACED_ARRAY, /* Read it with traced_value_element(). */
};

/* Everything is borrowed. */
struct traced_value {
	const char *name;
	enum traced_kind kind;
	bool is_cut;	 /* The text reaches the kernel's limit, and may go on. */
	uint64_t number; /* Sign-extended. For an array, its length. */
	double real;
	struct bytes text; /* Not yet safe to show. */
	const char *label; /* The name of the enumerator or errno, or NULL. */
	const struct traced_column *column;
	struct bytes raw;
};

/* How to read one value from the hits of one site. */
struct traced_column {
	const struct trace_field *field;
	const struct plan_argument *meaning; /* NULL if the format says all that is known. */
	GPtrArray *pointers; /* The trace_field of each that it is read through; or NULL. */
	enum errno_rule errno_rule;
	bool in_program;
	bool is_unavailable; /* The rest is then that of another site. */
};

/* With @all_results, a program's negative results count as errors, as the kernel's always do. */
enum errno_rule traced_errno_rule(const char *name, const struct plan_argument *meaning,
				  bool in_program, bool all_results);
/* "ENOENT"; or NULL if by @rule the sign-extended @number is no errno. */
const char *traced_errno_name(enum errno_rule rule, uint64_t number);
/* Whether the recorded field is the value itself, so that the kernel can filter on it. */
bool traced_column_is_plain(const struct traced_column *column);
bool traced_column_is_signed(const struct traced_column *column);
/* Whether it is unsigned, but stands for a negative errno at the top of its range: an ERR_PTR. */
bool traced_column_hides_errors(const struct traced_column *column);
/* Such an error counts as negative. */
bool traced_value_is_negative(const struct traced_value *value);
/* Whether some value of @column has the label @name. */
bool traced_column_has_label(const struct traced_column *column, const char *name);
struct traced_value traced_value_read(const struct traced_column *column, struct bytes raw);
struct traced_value traced_value_element(const struct traced_value *array, size_t index);
