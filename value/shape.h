/*
 * How the parts of a whole value go together.
 *
 * A struct is not read as a block. It becomes a row of ordinary fields, its parts, so that a filter
 * or a key can name any of them, and one can fail while the others are read. The shape is a tree
 * over that row:
 *
 *     req={id=7, user=Some(77), ids={10,20}}
 *
 *     STRUCT req                   parts:
 *       VALUE id                     req.id       7
 *       VARIANT user                 req.user     1 (Some)
 *         TUPLE None
 *         TUPLE Some, VALUE          req.user.Some  77
 *       LIST ids                     req.ids.len  2
 *         VALUE, VALUE, VALUE...     req.ids[0]   10 ...
 *
 * The nodes are kept in one array, each before its children. They take the parts in that order.
 */
#pragma once

#include "value/datum.h"

enum {
	MAX_SHAPE_NODES = 2048,
	MAX_SHAPE_DEPTH = 64,
};

enum shape_kind {
	/* These have no part of their own. */
	SHAPE_STRUCT,  /* {a=1, b=2} */
	SHAPE_TUPLE,   /* (1, 2) */
	SHAPE_ARRAY,   /* {1,2} */
	SHAPE_WIDE,    /* A 128-bit integer, from its low and its high word. */
	SHAPE_OMITTED, /* {...} */
	SHAPE_WORDING, /* One of the ways in which a SHAPE_PHRASE reads. */

	/* These take one part before those of their children. */
	SHAPE_VALUE,
	SHAPE_HIDDEN,	/* Other parts are computed from it. It shows its child, if it has one. */
	SHAPE_LIST,	/* Its length. The children are its first elements. */
	SHAPE_VARIANT,	/* The `number` of the child that it holds. */
	SHAPE_OPTIONAL, /* If that is 0 it shows `word`, and otherwise its child. */
	/*
	 * Text that is put together from its children. Its part picks the wording with that
	 * `number`, or else its own `word`. There, $0 stands for the first child, and $= for its
	 * own part.
	 */
	SHAPE_PHRASE,
	/* Go's. Its part is an enum interface_state, and it has a type, data and maybe a text. */
	SHAPE_INTERFACE,
};

enum interface_state {
	INTERFACE_NIL,
	INTERFACE_OPAQUE,
	INTERFACE_WITH_TEXT,
};

/* It owns its strings, which may be NULL. */
struct shape_node {
	enum shape_kind kind;
	char *name; /* Of a member or a variant. That of the root is the name of the whole. */
	char *word;
	uint64_t number;
	bool is_cut; /* It has more members or elements than children. */
	unsigned child_count;

	/* From shape_finish() on. */
	unsigned next;	     /* The index of the node after all that lies in this one. */
	unsigned first_part; /* Its own, if it has one. */
	unsigned end_part;
};

/* Counted by reference, as each part has one. It does not change once it is finished. */
typedef struct value_shape {
	GArray *nodes;	 /* struct shape_node */
	guint signature; /* A hash of the types of its parts. */
} value_shape;

value_shape *shape_new(void);
value_shape *shape_ref(value_shape *shared);
void shape_unref(value_shape *shared);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(value_shape, shape_unref)

/* Appends a node with a copy of @name, which may be NULL. Returns its index. */
unsigned shape_add(value_shape *built, enum shape_kind kind, const char *name);
/* Links the nodes. False if they are not one tree of the kinds above. */
bool shape_finish(value_shape *built);

static inline struct shape_node *shape_node(const value_shape *whole, unsigned index)
{
	return &g_array_index(whole->nodes, struct shape_node, index);
}

static inline const char *shape_name(const value_shape *whole)
{
	return shape_node(whole, 0)->name;
}

static inline unsigned shape_part_count(const value_shape *whole)
{
	return shape_node(whole, 0)->end_part;
}

enum part_use {
	PART_SHOWN,
	PART_HIDDEN,
	PART_ADDRESS, /* Of what an interface holds. Equal values have different ones. */
};

enum part_use shape_part_use(const value_shape *whole, unsigned part);

/* Either may be NULL. */
bool shape_equal(const value_shape *left, const value_shape *right);

/* For a schema: see docs/formats.md. The reader returns NULL for anything malformed. */
json_object *shape_to_json(const value_shape *written);
value_shape *shape_from_json(json_object *list);
