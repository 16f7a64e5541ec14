/* A whole value as JSON. */
#include "value/whole_walk.h"

struct converter {
	const struct whole *value;
	const struct whole_json_sink *sink;
	GString *path; /* Of the node in hand. */
};

static json_object *convert(const struct converter *converter, unsigned index);

static json_object *convert_datum(const struct converter *converter, struct datum shown)
{
	return converter->sink->convert(converter->sink->data, converter->path->str, &shown);
}

static void note_cut(const struct converter *converter)
{
	if (converter->sink->note_cut)
		converter->sink->note_cut(converter->sink->data, converter->path->str);
}

/* A child without a @name goes by its @position. */
static json_object *convert_child(const struct converter *converter, unsigned child,
				  const char *name, unsigned position)
{
	size_t length = converter->path->len;
	if (name)
		g_string_append_printf(converter->path, ".%s", name);
	else
		g_string_append_printf(converter->path, "[%u]", position);
	json_object *made = convert(converter, child);
	g_string_truncate(converter->path, length);
	return made;
}

static json_object *convert_container(const struct converter *converter, unsigned index)
{
	const struct whole *value = converter->value;
	bool is_cut;
	unsigned count = whole_count_shown(value, index, &is_cut);
	bool has_names = whole_node(value, index)->kind == SHAPE_STRUCT;
	json_object *made = has_names ? json_object_new_object() : json_object_new_array();
	if (is_cut)
		note_cut(converter);
	for (unsigned i = 0, child = index + 1; i < count;
	     i++, child = whole_node(value, child)->next) {
		const char *name = has_names ? whole_node(value, child)->name : NULL;
		if (name)
			json_object_object_add(made, name,
					       convert_child(converter, child, name, i));
		else
			json_object_array_add(made, convert_child(converter, child, NULL, i));
	}
	return made;
}

/* As Rust's serde writes one: "None", {"Some":7} or {"Set":{"key":"k"}}. */
static json_object *convert_variant(const struct converter *converter, unsigned index)
{
	unsigned child = whole_variant(converter->value, index);
	if (!child)
		return convert_datum(converter, whole_first_part(converter->value, index));
	const struct shape_node *variant = whole_node(converter->value, child);
	if (!variant->child_count && !variant->is_cut)
		return json_text(variant->name);
	bool is_single =
		variant->kind == SHAPE_TUPLE && variant->child_count == 1 && !variant->is_cut;
	json_object *made = json_object_new_object();
	json_object_object_add(made, variant->name,
			       convert_child(converter, child + is_single, variant->name, 0));
	return made;
}

static json_object *convert_spelled(const struct converter *converter, unsigned index)
{
	static const struct value_type text = { .kind = VALUE_TEXT, .format = FORMAT_COUNTED };
	g_autoptr(GString) spelled = g_string_new(NULL);
	bool is_wide = whole_node(converter->value, index)->kind == SHAPE_WIDE;
	enum datum_state state = is_wide ? whole_spell_wide(converter->value, index, spelled)
					 : whole_spell_phrase(converter->value, index, spelled);
	struct datum shown = { &text, state, .text = { (uint8_t *)spelled->str, spelled->len } };
	return is_wide && datum_is_read(&shown)
		       ? json_object_new_double_s(g_ascii_strtod(spelled->str, NULL), spelled->str)
		       : convert_datum(converter, shown);
}

static json_object *convert_interface(const struct converter *converter, unsigned index)
{
	static const char *const keys[] = { "type", "data", "text" };
	uint64_t state = whole_first_part(converter->value, index).number;
	json_object *made = state == INTERFACE_NIL ? NULL : json_object_new_object();
	for (unsigned i = 0; made && i < G_N_ELEMENTS(keys) - (state != INTERFACE_WITH_TEXT); i++) {
		unsigned child = whole_child(converter->value, index, i);
		if (child && whole_first_part(converter->value, child).state != DATUM_ABSENT)
			json_object_object_add(made, keys[i],
					       convert_child(converter, child, keys[i], i));
	}
	return made;
}

static json_object *convert(const struct converter *converter, unsigned index)
{
	const struct whole *value = converter->value;
	switch (whole_has_failed(value, index) ? SHAPE_VALUE : whole_node(value, index)->kind) {
	case SHAPE_HIDDEN:
		return whole_node(value, index)->child_count ? convert(converter, index + 1) : NULL;
	case SHAPE_VALUE:
		return convert_datum(converter, whole_first_part(value, index));
	case SHAPE_OMITTED:
	case SHAPE_WORDING:
		note_cut(converter);
		return json_object_new_object();
	case SHAPE_VARIANT:
		return convert_variant(converter, index);
	case SHAPE_OPTIONAL:
		return whole_first_part(value, index).number ? convert(converter, index + 1) : NULL;
	case SHAPE_WIDE:
	case SHAPE_PHRASE:
		return convert_spelled(converter, index);
	case SHAPE_INTERFACE:
		return convert_interface(converter, index);
	default:
		return convert_container(converter, index);
	}
}

json_object *whole_to_json(const struct whole *value, const struct whole_json_sink *sink)
{
	g_autoptr(GString) path = g_string_new(shape_name(value->shape));
	return convert(&(struct converter){ value, sink, path }, 0);
}
