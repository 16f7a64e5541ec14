/*
 * What samples are grouped by. A key is bytes: a word for each column that is a number or a
 * pointer, then the texts of the others, then zeros up to a whole word.
 */
#pragma once

#include "capture/replay.h"

enum sort_kind {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_PARENT,
	SORT_CPU,
	SORT_SRCLINE,
	SORT_TRACE,
	SORT_FIELD,
};

enum {
	SORT_KEYS_MOST = 64
};

union key_word {
	uint64_t number;
	const char *text;
	const struct thread *thread;
	const struct binary *binary;
	const struct function *function; /* NULL for a sample without a parent. */
};

struct sort_order {
	GStrv names;	/* As typed. */
	GRegex *parent; /* What SORT_PARENT looks for in a stack. */
};

struct column {
	enum sort_kind kind;
	const char *name;
	const char *title;
	const struct trace_field *field;
	GHashTable *spellings; /* Number to word, if the event's format shows the field as one. */
	bool is_text;
	unsigned place; /* Among the words, or among the texts. */
};

/* The columns of one event. It lacks those of other events' fields. */
typedef struct key_layout {
	struct column columns[SORT_KEYS_MOST];
	unsigned count, word_count;
	unsigned kinds; /* A bit for each that is among them. */
	bool is_probe;
	GRegex *parent;
	GHashTable *parents; /* Function to whether it matches. */
} key_layout;

/* Fails if a name is neither a key nor a field of one of @events. */
bool sort_order_check(const struct sort_order *order, const GPtrArray *events, GError **error);
/* The field that "NAME", ".NAME" or "EVENT.NAME" means in @event; NULL if none. */
const struct trace_field *event_field_named(const struct recorded_event *event, const char *name);
/* Sets @error, with the nearest names and the fields that @events do have. */
bool refuse_field(const GPtrArray *events, const char *name, bool as_key, GError **error);

key_layout *key_layout_new(const struct sort_order *order, const struct recorded_event *event);
void key_layout_free(key_layout *layout);
bool key_layout_has(const key_layout *layout, enum sort_kind kind);

/* @out must be a whole number of words long. */
void key_append(key_layout *layout, struct hit *hit, GString *out);
/* Makes @key that of the same sample, had it been taken in @function at @line. */
void key_move(const key_layout *layout, union key_word *key, const struct function *function,
	      const char *line);
/* The order of rows that weigh the same. */
int key_compare(const key_layout *layout, const union key_word *left, const union key_word *right);

/* A string is in double quotes, which tells it from "(fault)". */
const char *key_text(const key_layout *layout, const struct column *column,
		     const union key_word *key);
/* For a SORT_FIELD that is no text. */
struct datum key_number(const struct column *column, const union key_word *key);
/* Appends the value as a table shows it or, if @bare, without alignment and quotes. */
void key_print(const key_layout *layout, const struct column *column, const union key_word *key,
	       bool bare, GString *out);
