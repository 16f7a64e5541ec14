#include "value/schema.h"

#include "base/error.h"

enum {
	SCHEMA_VERSION = 1,
	WORD_BITS = 64,
};

static const char *const schema_kinds[] = { "point", "return", "tail_call", NULL };
static const char *const value_kinds[] = { "integer", "hex",	"boolean", "character",
					   "float",   "symbol", "text",	   NULL };
static const char *const value_formats[] = { "plain", "counted", "bytes", "ipv6",
					     "mac",   "ipv4",	 "flags", NULL };
static const char *const errno_rules[] = { "never", "negative", "either_sign", "below_minus_one",
					   NULL };

struct field field_copy(const struct field *original)
{
	struct field copy = *original;
	copy.name = g_strdup(original->name);
	copy.expression = g_strdup(original->expression);
	copy.type = value_type_copy(&original->type);
	copy.whole = original->whole ? shape_ref(original->whole) : NULL;
	return copy;
}

void field_clear(struct field *cleared)
{
	g_clear_pointer(&cleared->name, g_free);
	g_clear_pointer(&cleared->expression, g_free);
	value_type_clear(&cleared->type);
	g_clear_pointer(&cleared->whole, shape_unref);
}

char *field_name_to_identifier(const char *name)
{
	GString *made = g_string_new(NULL);
	for (; *name; name++)
		if (*name != ']')
			g_string_append_c(made, g_ascii_isalnum(*name) ? *name : '_');
	return g_string_free(made, FALSE);
}

static void clear_site(void *data)
{
	struct schema_site *site = data;
	g_free(site->label);
	g_free(site->function);
	g_free(site->file);
	g_free(site->callee);
}

schema *schema_new(enum schema_kind kind)
{
	schema *made = g_new(schema, 1);
	*made = (schema){ .kind = kind,
			  .fields = g_array_new(FALSE, TRUE, sizeof(struct field)),
			  .sites = g_array_new(FALSE, TRUE, sizeof(struct schema_site)) };
	g_array_set_clear_func(made->fields, (GDestroyNotify)field_clear);
	g_array_set_clear_func(made->sites, clear_site);
	return made;
}

void schema_free(schema *freed)
{
	if (!freed)
		return;
	g_array_unref(freed->fields);
	g_array_unref(freed->sites);
	g_free(freed);
}

void field_write_json(json_object *object, const struct field *written)
{
	const struct value_type *type = &written->type;
	json_set_text(object, "name", written->name);
	json_set_text(object, "expression", written->expression);
	json_set_text(object, "kind", value_kinds[type->kind]);
	json_set_number(object, "bits", type->bits);
	json_set_bool(object, "signed", type->is_signed);
	json_set_text(object, "errno", errno_rules[type->errno_rule]);
	json_set_number(object, "count", written->count);
	json_set_bool(object, "implied", written->is_implied);
	json_set_bool(object, "at_entry", written->at_entry);
	if (type->format)
		json_set_text(object, "format", value_formats[type->format]);
	if (written->whole && !written->part)
		json_object_object_add(object, "shape", shape_to_json(written->whole));
	json_object *list = json_set_array(object, "enumerators");
	for (guint i = 0; type->enumerators && i < type->enumerators->len; i++) {
		const struct enumerator *named =
			&g_array_index(type->enumerators, struct enumerator, i);
		json_object *entry = json_append_object(list);
		json_set_text(entry, "name", named->name);
		json_set_number(entry, "value", (int64_t)named->value);
	}
}

static void write_site(json_object *object, const struct schema_site *site)
{
	json_set_text(object, "label", site->label);
	json_set_text(object, "function", site->function);
	json_set_text(object, "file", site->file);
	json_set_number(object, "line", site->line);
	json_set_text(object, "callee", site->callee);
	json_set_bool(object, "shared", site->is_shared);
}

char *schema_format(const schema *written)
{
	g_autoptr(json_object) object = json_object_new_object();
	json_set_number(object, "version", SCHEMA_VERSION);
	json_set_text(object, "kind", schema_kinds[written->kind]);
	json_set_bool(object, "perf_text", written->keeps_perf_text);
	json_set_bool(object, "return_probe", written->is_return_probe);
	json_set_bool(object, "owner", written->has_owner);
	if (written->is_in_graph)
		json_set_text(object, "graph", written->is_graph_root ? "root" : "below");
	json_object *fields = json_set_array(object, "fields");
	for (guint i = 0; i < written->fields->len; i++)
		field_write_json(json_append_object(fields), schema_field(written, i));
	json_object *sites = json_set_array(object, "sites");
	for (guint i = 0; i < written->sites->len; i++)
		write_site(json_append_object(sites),
			   &g_array_index(written->sites, struct schema_site, i));
	return g_strdup(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* The index of its text among @names, or -1. */
static int get_choice(json_object *object, const char *key, const char *const *names)
{
	return json_find_name(json_get_text(object, key), names, g_strv_length((char **)names));
}

/* A name is a key in JSON, and a word in a filter. */
static bool is_field_name(const char *name)
{
	const char *end = name;
	while (end && g_ascii_isgraph(*end))
		end++;
	return end != name && !*end;
}

/* How many parts of a whole value are still to come after the fields so far. */
static unsigned count_parts_owed(const schema *read)
{
	const struct field *last =
		read->fields->len ? schema_field(read, read->fields->len - 1) : NULL;
	return last && last->whole ? shape_part_count(last->whole) - last->part - 1 : 0;
}

/* The first part has the shape. */
static bool join_whole(json_object *object, const schema *into, struct field *found)
{
	json_object *nodes = json_object_object_get(object, "shape");
	if (count_parts_owed(into)) {
		const struct field *last = schema_field(into, into->fields->len - 1);
		found->whole = shape_ref(last->whole);
		found->part = last->part + 1;
	} else if (nodes) {
		found->whole = shape_from_json(nodes);
	}
	return found->whole ? !found->count : !nodes;
}

static bool read_field(json_object *object, schema *into)
{
	int kind = get_choice(object, "kind", value_kinds);
	int rule = get_choice(object, "errno", errno_rules);
	uint64_t bits = (uint64_t)json_get_number(object, "bits");
	uint64_t count = (uint64_t)json_get_number(object, "count");
	int format =
		json_get_text(object, "format") ? get_choice(object, "format", value_formats) : 0;
	if (kind < 0 || rule < 0 || format < 0 || bits > WORD_BITS || count > MAX_FIELD_ELEMENTS ||
	    !is_field_name(json_get_text(object, "name")))
		return false;
	struct field found = {
		.name = g_strdup(json_get_text(object, "name")),
		.expression = g_strdup(json_get_text(object, "expression")),
		.type = { kind, (unsigned)bits, json_get_number(object, "signed"), rule,
			  .format = format },
		.count = (unsigned)count,
		.is_implied = json_get_number(object, "implied"),
		.at_entry = json_get_number(object, "at_entry"),
	};
	json_object *list = json_object_object_get(object, "enumerators");
	for (size_t i = 0; i < json_length(list); i++) {
		json_object *entry = json_object_array_get_idx(list, i);
		if (json_get_text(entry, "name"))
			value_type_add_enumerator(&found.type, json_get_text(entry, "name"),
						  (uint64_t)json_get_number(entry, "value"));
	}
	bool is_sound = join_whole(object, into, &found);
	g_array_append_val(into->fields, found);
	return is_sound && into->fields->len <= MAX_SCHEMA_FIELDS;
}

static bool read_site(json_object *object, schema *into)
{
	struct schema_site site = { .label = g_strdup(json_get_text(object, "label")),
				    .function = g_strdup(json_get_text(object, "function")),
				    .file = g_strdup(json_get_text(object, "file")),
				    .line = (unsigned)json_get_number(object, "line"),
				    .callee = g_strdup(json_get_text(object, "callee")),
				    .is_shared = json_get_number(object, "shared") };
	g_array_append_val(into->sites, site);
	return site.label;
}

static bool read_each(json_object *list, bool (*read)(json_object *entry, schema *into),
		      schema *into)
{
	for (size_t i = 0; i < json_length(list); i++)
		if (!read(json_object_array_get_idx(list, i), into))
			return false;
	return true;
}

bool schema_read_fields(json_object *list, schema *into)
{
	return read_each(list, read_field, into) && !count_parts_owed(into);
}

schema *schema_parse(const char *text, GError **error)
{
	g_autoptr(json_object) object = json_tokener_parse(text);
	if (json_get_number(object, "version") > SCHEMA_VERSION) {
		error_set(error, ERROR_UNSUPPORTED, "a later kp wrote the types of its events");
		return NULL;
	}
	int kind = get_choice(object, "kind", schema_kinds);
	g_autoptr(schema) found = schema_new(MAX(kind, 0));
	found->keeps_perf_text = json_get_number(object, "perf_text");
	found->is_return_probe = json_get_number(object, "return_probe");
	found->is_in_graph = json_get_text(object, "graph");
	found->is_graph_root = !g_strcmp0(json_get_text(object, "graph"), "root");
	found->has_owner = json_get_number(object, "owner");
	if (kind >= 0 && schema_read_fields(json_object_object_get(object, "fields"), found) &&
	    read_each(json_object_object_get(object, "sites"), read_site, found))
		return g_steal_pointer(&found);
	error_set(error, ERROR_BAD_DATA, "the types of an event are malformed");
	return NULL;
}
