/*
 * What samples are grouped by. A key holds a value for each column, packed so that two keys are
 * equal if their bytes are. Those of fields go in and come out as datums.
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
	SORT_WHOLE, /* A struct or the like, which is kept as its text and its JSON. */
};

enum {
	SORT_KEYS_MOST = 64
};

/* Its address and its size are multiples of a uint64_t. */
typedef struct packed_key packed_key;

struct sort_order {
	GStrv names;	/* As typed. */
	GRegex *parent; /* What SORT_PARENT looks for in a stack. */
};

struct column {
	enum sort_kind kind;
	const char *name;
	const char *title;
	const struct trace_field *field; /* The first of its name. */
	GHashTable *spellings; /* Number to word, if the event's format shows the field as one. */
	unsigned offset;       /* In the key. */
};

/* The columns of one event. It lacks those of other events' fields. */
typedef struct key_layout {
	struct column columns[SORT_KEYS_MOST];
	unsigned count;
	unsigned fixed_size; /* Of all but texts and arrays. With 0, keys are in order as bytes. */
	unsigned kinds;	     /* A bit for each that is among them. */
	const struct tracepoint *tracepoint; /* May be NULL. */
	GRegex *parent;
	GHashTable *parents; /* Function to whether it matches. */
} key_layout;

/* Fails if a name is neither a key nor a field of one of @events. */
bool sort_order_check(const struct sort_order *order, const GPtrArray *events, GError **error);
/* How many of the keys of @order are fields of @event. */
unsigned sort_order_count_fields(const struct sort_order *order,
				 const struct recorded_event *event);
/* The field that "NAME", ".NAME" or "EVENT.NAME" means in @event; NULL if none. */
const struct trace_field *event_field_named(const struct recorded_event *event, const char *name);
/* Sets @error, with the nearest names and the fields that @events do have. */
bool refuse_field(const GPtrArray *events, const char *name, bool as_key, GError **error);

key_layout *key_layout_new(const struct sort_order *order, const struct recorded_event *event);
void key_layout_free(key_layout *layout);
bool key_layout_has(const key_layout *layout, enum sort_kind kind);

/* Appends the key of @hit. The length of @out must be a multiple of a uint64_t. */
void key_append(key_layout *layout, struct hit *hit, GString *out);
/* Makes @key that of the same sample, had it been taken in @function at @line. */
void key_move(const key_layout *layout, packed_key *key, const struct function *function,
	      const char *line);

static inline guint key_hash(const packed_key *key, size_t size)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < size / sizeof(hash); i++) {
		hash = (hash ^ ((const uint64_t *)key)[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return (guint)hash;
}

/* The order of rows that weigh the same. */
int key_compare(const key_layout *layout, const packed_key *left, const packed_key *right);

/* For SORT_SYMBOL, and for SORT_PARENT, which is NULL in a sample without one. */
const struct function *key_function(const struct column *column, const packed_key *key);
/* For SORT_PID, SORT_TID and SORT_CPU. */
int key_id(const struct column *column, const packed_key *key);
/* For SORT_FIELD. False for an array, of which @value has only the worst state. */
bool key_datum(const struct column *column, const packed_key *key, struct datum *value);
/* Appends the value as a table shows it or, if @bare, without alignment and quotes. */
void key_print(const key_layout *layout, const struct column *column, const packed_key *key,
	       bool bare, GString *out);
/* The JSON text of a SORT_WHOLE. */
const char *key_whole_json(const key_layout *layout, const struct column *column,
			   const packed_key *key);
