/*
 * What the hits of a temporary probe hold, and where they come from. A recording stores it beside
 * the event's format (perfdata/typed_layout.h), so it is read back with no debug info.
 */
#pragma once

#include "value/shape.h"

enum {
	MAX_SCHEMA_FIELDS = 1024,
	MAX_FIELD_ELEMENTS = 64,
};

/* The names of what every hit has, for filters and keys. A field of the same name hides one. */
#define NAME_COMM "comm"
#define NAME_CPU "cpu"
#define NAME_PID "pid"
#define NAME_TID "tid"
#define NAME_COMMON_PID "common_pid" /* The kernel's name for the thread. */
#define NAME_DURATION "duration"

/* It owns its members. */
struct field {
	char *name;	  /* Two fields share one only if their sites give it different types. */
	char *expression; /* As it was typed: "req->state". May be NULL. */
	struct value_type type;
	unsigned count;	 /* Of an array; otherwise 0. */
	bool is_implied; /* It was not asked for: a return gets its parameters and result. */
	bool at_entry;	 /* Of a return: it was read when the call began. */
	/* If it is a part of a whole value. The parts are in a row, and are named like "req.id". */
	value_shape *whole;
	unsigned part;
};

/* It owns its strings, which may be NULL but for the label. */
struct schema_site {
	char *label; /* As the user would name the place: "handle:12", "vfs_read%return". */
	char *function, *file;
	unsigned line;
	char *callee; /* Of a tail call. */
	bool is_shared;
};

enum schema_kind {
	SCHEMA_POINT,
	SCHEMA_RETURN,	  /* Its hits have a duration. */
	SCHEMA_TAIL_CALL, /* The call goes on elsewhere, so it has no result or duration. */
};

typedef struct schema {
	enum schema_kind kind;
	/* It stands for an event that existed already, and is printed as perf prints that. */
	bool keeps_perf_text;
	bool is_return_probe; /* The kernel's own kind, which knows the caller. */
	bool has_owner;	      /* Its hits say which goroutine they belong to. */
	bool is_in_graph;     /* Its hits have a struct tree_place. */
	bool is_graph_root;
	GArray *fields; /* struct field */
	GArray *sites;	/* struct schema_site */
} schema;

struct field field_copy(const struct field *original);
void field_clear(struct field *cleared);

/* The name of a field as a C identifier: "req_ids_0" for "req.ids[0]". */
char *field_name_to_identifier(const char *name);

/* How many values the field holds. */
static inline unsigned field_elements(const struct field *counted)
{
	return MAX(counted->count, 1);
}

schema *schema_new(enum schema_kind kind);
void schema_free(schema *freed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(schema, schema_free)

static inline struct field *schema_field(const schema *of, guint index)
{
	return &g_array_index(of->fields, struct field, index);
}

/* As a schema has them. The reader appends to the fields of @into, and is false if it cannot. */
void field_write_json(json_object *object, const struct field *written);
bool schema_read_fields(json_object *list, schema *into);

/* One line of JSON: see docs/formats.md. */
char *schema_format(const schema *written);
/* Fails with ERROR_BAD_DATA, or with ERROR_UNSUPPORTED for a version that a later kp wrote. */
schema *schema_parse(const char *text, GError **error);
