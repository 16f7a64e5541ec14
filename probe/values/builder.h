/* What the files that lay out a whole value share. Each adds nodes to a shape, and their parts. */
#pragma once

#include "probe/values/part.h"

#define NO_PARENT G_MAXUINT

struct builder {
	const struct walker *walker;
	const struct whole_request *request;
	unsigned elements;
	value_shape *shape;
	GArray *parts;
	GHashTable *known; /* The values of the parts so far. */
	GStringChunk *texts;
	failure lack; /* Why the last thing that had no value had none. */
};

/* An object on its way into the shape. */
struct item {
	struct object object;
	unsigned parent;
	const char *label;	/* The name of its node, or NULL. */
	const char *path;	/* From the whole: ".ids[0]". */
	unsigned depth, follow; /* What is left of the limits. */
	unsigned nesting;
	bool is_root; /* Or all that the root stands for. */
	bool in_union;
};

/* Adds @item as one value. @reading may be READING_NONE. */
void builder_add_leaf(struct builder *builder, const struct item *item, enum special_cast reading);

bool builder_is_full(const struct builder *builder);
/* Adds a node without a part, and returns its index. */
unsigned builder_open(struct builder *builder, const struct item *item, enum shape_kind kind);
/* The same with @value as its part, which is named with @suffix. It takes @type. */
unsigned builder_open_number(struct builder *builder, const struct item *item, enum shape_kind kind,
			     const char *suffix, const expr *value, struct value_type type);
/* Makes @item the child of a hidden node for @value, so that other parts need not compute that
 * again. */
void builder_share(struct builder *builder, struct item *item, const char *suffix,
		   const expr *value);
/* A leaf for a text: @length bytes at @address, or what @item holds if that is NULL. */
void builder_add_text(struct builder *builder, const struct item *item, const expr *address,
		      const expr *length);
/* A copy of @item as a child of @node, whose path goes on as @format says. */
struct item builder_child(struct builder *builder, const struct item *item, unsigned node,
			  const char *label, const char *format, ...) G_GNUC_PRINTF(5, 6);
/* The number that @object holds, under its guard. */
const expr *builder_number(struct builder *builder, const struct object *object);
/* Makes @item the child of a node that shows @word instead, unless @is_present. */
void builder_open_optional(struct builder *builder, struct item *item, const expr *is_present,
			   const char *word);
/* Adds that node for the pointer in @item, unless @null_word is NULL. Makes @item what it points
 * to. */
void builder_follow(struct builder *builder, struct item *item, const char *null_word);
