#include "probe/values/builder.h"

#include "probe/values/counted.h"
#include "probe/values/single.h"
#include "value/made_type.h"

enum {
	/* A node such as a Go error's has all of its children, even if the room is used up. */
	SPARE_NODES = 256,
	WORD_BITS = 64,
};

bool builder_is_full(const struct builder *builder)
{
	return builder->parts->len >= builder->request->room ||
	       builder->shape->nodes->len >= MAX_SHAPE_NODES - SPARE_NODES;
}

unsigned builder_open(struct builder *builder, const struct item *item, enum shape_kind kind)
{
	if (item->parent != NO_PARENT)
		shape_node(builder->shape, item->parent)->child_count++;
	return shape_add(builder->shape, kind, item->label);
}

/* Takes @added. */
static void add_part(struct builder *builder, const struct item *item, const char *suffix,
		     struct part *added)
{
	const char *expression = builder->request->expression;
	bool needs_brackets = (*item->path || *suffix) && strchr("*&!~", *expression);
	added->made.field.name = g_strconcat(builder->request->name, item->path, suffix, NULL);
	/* A member may be called anything, and a filter has to be able to name it. */
	g_strcanon(added->made.field.name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.[]", '_');
	added->made.field.expression =
		g_strconcat(needs_brackets ? "(" : "", expression, needs_brackets ? ")" : "",
			    item->path, suffix, NULL);
	added->made.is_member |= !item->is_root;
	if (added->made.length == expr_nothing())
		added->made.value = expr_nothing();
	if (added->made.value == expr_nothing() && !added->why.code) {
		if (builder->lack.code)
			failure_set(&added->why, builder->lack.code, "%s", builder->lack.reason);
		else
			failure_set_absence(&added->why, ABSENCE_OPTIMIZED_OUT,
					    builder->walker->target->arch);
	}
	g_hash_table_add(builder->known, (void *)added->made.value);
	g_array_append_vals(builder->parts, added, 1);
}

unsigned builder_open_number(struct builder *builder, const struct item *item, enum shape_kind kind,
			     const char *suffix, const expr *value, struct value_type type)
{
	add_part(builder, item, suffix,
		 &(struct part){
			 { .field.type = type, .value = value, .is_base = kind != SHAPE_VALUE } });
	return builder_open(builder, item, kind);
}

static void descend(struct item *item, unsigned node)
{
	item->parent = node;
	item->label = NULL;
	item->nesting++;
}

void builder_share(struct builder *builder, struct item *item, const char *suffix,
		   const expr *value)
{
	descend(item, builder_open_number(builder, item, SHAPE_HIDDEN, suffix, value,
					  (struct value_type){ VALUE_HEX, WORD_BITS }));
}

struct item builder_child(struct builder *builder, const struct item *item, unsigned node,
			  const char *label, const char *format, ...)
{
	g_autoptr(GString) path = g_string_new(item->path);
	va_list arguments;
	va_start(arguments, format);
	g_string_append_vprintf(path, format, arguments);
	va_end(arguments);
	struct item child = *item;
	descend(&child, node);
	child.label = label;
	child.path = g_string_chunk_insert(builder->texts, path->str);
	child.is_root = false;
	return child;
}

const expr *builder_number(struct builder *builder, const struct object *object)
{
	g_auto(failure) why = { 0 };
	const expr *value = object_number(builder->walker, object, &why);
	if (why.code)
		failure_move(&builder->lack, &why);
	return expr_guard(object->guard, value);
}

void builder_open_optional(struct builder *builder, struct item *item, const expr *is_present,
			   const char *word)
{
	unsigned node = builder_open_number(builder, item, SHAPE_OPTIONAL, ".has_value", is_present,
					    (struct value_type){ VALUE_BOOLEAN, CHAR_BIT });
	shape_node(builder->shape, node)->word = g_strdup(word);
	descend(item, node);
}

void builder_follow(struct builder *builder, struct item *item, const char *null_word)
{
	struct object *object = &item->object;
	struct type_info info;
	type_resolve(object->type, &info);
	/* The compiler may have kept what it points to, and not the pointer. */
	if (null_word && object_piece(object, info.size * CHAR_BIT).kind != PIECE_POINTER) {
		const expr *pointer = expr_extend(builder_number(builder, object),
						  (unsigned)info.size * CHAR_BIT, false);
		const expr *is_present = expr_not(expr_not(pointer));
		builder_open_optional(builder, item, is_present, null_word);
		/* Without BPF, what lies behind a null pointer is read, fails, and is not shown. */
		if (builder->request->how.is_general)
			object->guard = is_present;
	}
	g_auto(failure) why = { 0 };
	if (object_follow(builder->walker, object, &why))
		return;
	failure_move(&builder->lack, &why);
	*object = object_in_memory(info.target, expr_nothing());
}

static struct field_request request_for(const struct builder *builder, const struct item *item,
					enum special_cast reading)
{
	struct field_request how = builder->request->how;
	unsigned bytes = builder->request->limits.bytes;
	how.reading = reading;
	how.keeps_pointers |= item->in_union;
	how.max_bytes = bytes || item->is_root ? bytes : DEFAULT_SHORT_BYTES;
	return how;
}

/* One that cannot be read keeps its type, so that the sites of a probe agree on the shape. */
static void add_value(struct builder *builder, const struct item *item, struct field_request how)
{
	struct part added = { 0 };
	if (!field_of_object(builder->walker, &item->object, &how, &added.made, &added.caveat,
			     &added.why)) {
		struct object anywhere = item->object;
		g_auto(failure) unused = { 0 };
		location_set(&anywhere.location, piece_of(PIECE_MEMORY, expr_register(0, 0)));
		anywhere.guard = NULL;
		plan_field_clear(&added.made);
		field_of_object(builder->walker, &anywhere, &how, &added.made, &added.caveat,
				&unused);
		added.made.value = expr_nothing();
		added.made.length = NULL;
		added.made.field.count = 0;
	}
	add_part(builder, item, "", &added);
	builder_open(builder, item, SHAPE_VALUE);
}

void builder_add_leaf(struct builder *builder, const struct item *item, enum special_cast reading)
{
	add_value(builder, item, request_for(builder, item, reading));
}

void builder_add_text(struct builder *builder, const struct item *item, const expr *address,
		      const expr *length)
{
	struct field_request how = request_for(builder, item, READING_NONE);
	struct item text = *item;
	how.cast.kind = FETCH_TYPE_STRING;
	if (address) {
		text.object =
			object_in_memory(type_make_array(type_make_integer(1, false), 0), address);
		text.object.length = length;
		text.object.guard = item->object.guard;
	}
	add_value(builder, &text, how);
}
