#include "probe/values/whole.h"

#include "probe/values/layout.h"

enum {
	FEW_ELEMENTS = 4,
	CHUNK_BYTES = 4096,
	HASH_FACTOR = 31,
};

static void clear_part(void *data)
{
	struct part *cleared = data;
	plan_field_clear(&cleared->made);
	failure_clear(&cleared->why);
}

static struct part *part_at(const struct builder *builder, guint index)
{
	return &g_array_index(builder->parts, struct part, index);
}

static void start_over(struct builder *builder)
{
	g_clear_pointer(&builder->shape, shape_unref);
	builder->shape = shape_new();
	g_array_set_size(builder->parts, 0);
	g_hash_table_remove_all(builder->known);
	failure_clear(&builder->lack);
}

static struct item root_of(const struct builder *builder, const struct object *object)
{
	return (struct item){ *object, NO_PARENT, builder->request->name, "", .is_root = true };
}

static bool try_limits(struct builder *builder, const struct object *object,
		       struct value_limits limits)
{
	struct item root = root_of(builder, object);
	root.depth = limits.depth;
	root.follow = limits.follow;
	builder->elements = limits.elements;
	start_over(builder);
	layout_add(builder, &root);
	return !builder_is_full(builder);
}

/* Fewer elements are tried before fewer levels, as every element tends to look like the first. */
static struct value_limits build_to_fit(struct builder *builder, const struct object *object)
{
	struct value_limits limits = builder->request->limits;
	limits.depth = limits.depth ? limits.depth : DEFAULT_VALUE_DEPTH;
	unsigned elements = limits.elements =
		limits.elements ? limits.elements : DEFAULT_VALUE_ELEMENTS;
	while (!try_limits(builder, object, limits)) {
		if (limits.elements > FEW_ELEMENTS) {
			limits.elements = MAX(limits.elements / 2, FEW_ELEMENTS);
			continue;
		}
		if (limits.depth > 1)
			limits.depth--;
		else if (limits.follow)
			limits.follow /= 2;
		else
			break;
		limits.elements = elements;
	}
	return limits;
}

/* A struct that only wraps one value, such as atomic_t, is that value. */
static bool is_single(const value_shape *built)
{
	for (guint i = 0; i < built->nodes->len; i++) {
		const struct shape_node *node = shape_node(built, i);
		if (i + 1 == built->nodes->len
			    ? node->kind != SHAPE_VALUE
			    : node->kind != SHAPE_STRUCT || node->child_count != 1 || node->is_cut)
			return false;
	}
	return true;
}

/* A class with a hidden pointer to its methods is more than its one member. */
static bool is_only_wrapper(const struct object *object)
{
	g_autoptr(GArray) members = type_named_members(object->type);
	return members->len <= 1;
}

/* A member may be called like one of the parts that kp adds, such as "len". It keeps the name. */
static void tell_names_apart(const struct builder *builder)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = builder->parts->len; i--;) {
		struct field *named = &part_at(builder, i)->made.field;
		while (g_hash_table_contains(taken, named->name)) {
			g_autofree char *name = named->name, *expression = named->expression;
			named->name = g_strconcat(name, "_", NULL);
			named->expression = g_strconcat(expression, "_", NULL);
		}
		g_hash_table_add(taken, named->name);
	}
}

static void join_parts(const struct builder *builder)
{
	tell_names_apart(builder);
	for (guint i = 0; i < builder->parts->len; i++) {
		struct field *part = &part_at(builder, i)->made.field;
		const struct value_type *type = &part->type;
		const guint facts[] = { type->kind, type->bits, type->is_signed, type->format,
					type->enumerators ? type->enumerators->len : 0 };
		for (size_t k = 0; k < G_N_ELEMENTS(facts); k++)
			builder->shape->signature =
				builder->shape->signature * HASH_FACTOR + facts[k];
		part->whole = shape_ref(builder->shape);
		part->part = i;
	}
}

/* A reference to such a thing still has an address to show. */
static void add_empty(struct builder *builder, const struct object *object)
{
	struct type_info info;
	struct item root = root_of(builder, object);
	type_resolve_defined(object->type, &info);
	start_over(builder);
	builder_add_leaf(builder, &root, READING_NONE);
	failure *why = &part_at(builder, 0)->why;
	if (info.is_declaration) {
		failure_set(why, FAILURE_AGGREGATE, "has a type that the debug info only declares");
		failure_hint(
			why,
			"Build with GCC's -femit-class-debug-always or clang's -fstandalone-debug.");
	} else if (info.kind != TYPE_REFERENCE && info.kind != TYPE_POINTER) {
		failure_set(why, FAILURE_AGGREGATE, "holds nothing that a probe can record");
	}
}

GArray *whole_find_parts(const struct walker *walker, const struct object *object,
			 const struct whole_request *request, struct value_limits *used)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(CHUNK_BYTES);
	struct builder builder = { walker, request,
				   .parts = g_array_new(FALSE, FALSE, sizeof(struct part)), known,
				   texts };
	g_array_set_clear_func(builder.parts, clear_part);
	*used = build_to_fit(&builder, object);
	if (!shape_finish(builder.shape))
		add_empty(&builder, object);
	if (is_single(builder.shape) &&
	    (builder.shape->nodes->len == 1 || is_only_wrapper(object))) {
		struct field *only = &part_at(&builder, 0)->made.field;
		g_free(only->name);
		only->name = g_strdup(request->name);
	} else {
		join_parts(&builder);
	}
	shape_unref(builder.shape);
	failure_clear(&builder.lack);
	return builder.parts;
}
