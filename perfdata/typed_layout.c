#include "perfdata/typed_layout.h"

struct layout {
	GArray *fields; /* struct trace_field */
	unsigned size;
	unsigned states; /* How many values so far. */
};

static const char *type_of_size(unsigned size, bool is_signed)
{
	static const char *const names[2][4] = { { "u8", "u16", "u32", "u64" },
						 { "s8", "s16", "s32", "s64" } };
	return names[is_signed][__builtin_ctz(size)];
}

static struct trace_field *add_field(struct layout *layout, const char *name,
				     struct value_type type, unsigned count)
{
	bool is_text = type.kind == VALUE_TEXT;
	unsigned size = is_text ? TYPED_LOCATOR_BYTES : 1;
	while (!is_text && size * CHAR_BIT < type.bits)
		size *= 2;
	struct trace_field added = {
		.name = name,
		.type = is_text ? "__data_loc char[]" : type_of_size(size, type.is_signed),
		.offset = (layout->size + size - 1) / size * size,
		.size = size * MAX(count, 1),
		.element_size = is_text ? 1 : size,
		.is_array = count > 0,
		.is_dynamic = is_text,
		.value = type,
	};
	layout->size = added.offset + added.size;
	g_array_append_val(layout->fields, added);
	return &g_array_index(layout->fields, struct trace_field, layout->fields->len - 1);
}

static struct trace_field *add_number(struct layout *layout, const char *name, enum value_kind kind,
				      unsigned bits)
{
	return add_field(layout, name, (struct value_type){ .kind = kind, .bits = bits }, 0);
}

static bool has_field(const schema *described, const char *name)
{
	for (guint i = 0; i < described->fields->len; i++)
		if (g_str_equal(schema_field(described, i)->name, name))
			return true;
	return false;
}

static void add_header(struct layout *layout, const schema *described)
{
	add_number(layout, "common_type", VALUE_INTEGER, 16)->type = "unsigned short";
	add_number(layout, "common_flags", VALUE_INTEGER, 8)->type = "unsigned char";
	add_number(layout, "common_preempt_count", VALUE_INTEGER, 8)->type = "unsigned char";
	add_field(layout, NAME_COMMON_PID, (struct value_type){ VALUE_INTEGER, 32, true }, 0)
		->type = "int";
	if (described->is_return_probe)
		add_number(layout, "__probe_func", VALUE_HEX, 64)->type = "unsigned long";
	add_number(layout, described->is_return_probe ? "__probe_ret_ip" : "__probe_ip", VALUE_HEX,
		   64)
		->type = "unsigned long";
}

/* Until the states have their place, `state_offset` counts from 1. */
static void add_values(struct layout *layout, const schema *described)
{
	for (guint i = 0; i < described->fields->len; i++) {
		const struct field *own = schema_field(described, i);
		struct trace_field *added = add_field(layout, own->name, own->type, own->count);
		added->role = FIELD_ROLE_VALUE;
		added->source = own;
		added->state_offset = layout->states + 1;
		layout->states += field_elements(own);
	}
	if (described->kind != SCHEMA_RETURN || described->keeps_perf_text)
		return;
	struct trace_field *duration = add_number(
		layout, has_field(described, NAME_DURATION) ? "kp__duration" : NAME_DURATION,
		VALUE_INTEGER, 64);
	duration->role = FIELD_ROLE_DURATION;
	duration->state_offset = ++layout->states;
}

GArray *typed_event_lay_out(const schema *described)
{
	struct layout layout = { g_array_new(FALSE, FALSE, sizeof(struct trace_field)) };
	add_header(&layout, described);
	add_values(&layout, described);
	if (described->has_owner) {
		add_number(&layout, "kp__owner", VALUE_HEX, 64)->role = FIELD_ROLE_OWNER;
		add_number(&layout, "kp__frame", VALUE_HEX, 64)->role = FIELD_ROLE_FRAME;
	}
	if (described->is_in_graph) {
		add_number(&layout, "kp__tree", VALUE_INTEGER, 32)->role = FIELD_ROLE_TREE;
		add_number(&layout, "kp__order", VALUE_INTEGER, 32)->role = FIELD_ROLE_ORDER;
		add_number(&layout, "kp__last", VALUE_INTEGER, 32)->role = FIELD_ROLE_LAST;
	}
	if (described->sites->len > 1)
		add_number(&layout, "kp__site", VALUE_INTEGER, 32)->role = FIELD_ROLE_SITE;
	unsigned states_at = layout.size;
	if (layout.states)
		add_field(&layout, TYPED_STATES_NAME, (struct value_type){ .bits = 8 },
			  layout.states)
			->role = FIELD_ROLE_STATES;
	for (guint i = 0; i < layout.fields->len; i++) {
		struct trace_field *placed = &g_array_index(layout.fields, struct trace_field, i);
		placed->state_offset += placed->state_offset ? states_at - 1 : 0;
	}
	return layout.fields;
}

bool typed_event_fits(const struct tracepoint *tracepoint, const schema *described)
{
	g_autoptr(GArray) fields = typed_event_lay_out(described);
	unsigned declared = 0;
	for (guint i = 0; i < fields->len; i++) {
		const struct trace_field *field = &g_array_index(fields, struct trace_field, i);
		if (declared >= tracepoint->field_count ||
		    tracepoint->fields[declared].offset != field->offset ||
		    tracepoint->fields[declared].size !=
			    (field->is_dynamic ? TYPED_LOCATOR_BYTES : field->size))
			return false;
		declared += field->is_dynamic ? field_elements(field->source) : 1;
	}
	return declared == tracepoint->field_count;
}

static void link_namesakes(const struct tracepoint *tracepoint)
{
	g_autoptr(GHashTable) later = g_hash_table_new(g_str_hash, g_str_equal);
	for (unsigned i = tracepoint->field_count; i--;) {
		struct trace_field *field = &tracepoint->fields[i];
		if (field->role != FIELD_ROLE_VALUE)
			continue;
		field->namesake = g_hash_table_lookup(later, field->name);
		g_hash_table_insert(later, (char *)field->name, field);
	}
}

void typed_event_attach(struct tracepoint *tracepoint, schema *described, bool big_endian)
{
	g_autoptr(GArray) fields = typed_event_lay_out(described);
	for (guint i = 0; i < fields->len; i++)
		g_array_index(fields, struct trace_field, i).big_endian = big_endian;
	schema_free(tracepoint->schema);
	g_free(tracepoint->fields);
	tracepoint->schema = described;
	tracepoint->common_count = TYPED_COMMON_FIELDS;
	tracepoint->field_count = fields->len;
	tracepoint->fields = g_array_steal(fields, NULL);
	memset(tracepoint->by_role, 0, sizeof(tracepoint->by_role));
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		tracepoint->by_role[tracepoint->fields[i].role] = &tracepoint->fields[i];
	link_namesakes(tracepoint);
}

const struct schema_site *typed_event_site(const struct tracepoint *tracepoint, struct bytes raw)
{
	if (!tracepoint || !tracepoint->schema)
		return NULL;
	const struct trace_field *field = tracepoint->by_role[FIELD_ROLE_SITE];
	uint64_t index = field ? trace_field_read(field, raw, 0).number : 0;
	const GArray *sites = tracepoint->schema->sites;
	return index < sites->len ? &g_array_index(sites, struct schema_site, index) : NULL;
}

bool typed_event_place(const struct tracepoint *tracepoint, struct bytes raw,
		       struct tree_place *place)
{
	if (!tracepoint || !tracepoint->schema || !tracepoint->schema->is_in_graph)
		return false;
	const struct trace_field *const *fields = tracepoint->by_role;
	*place = (struct tree_place){
		.tree = (__u32)trace_field_read(fields[FIELD_ROLE_TREE], raw, 0).number,
		.order = (__u32)trace_field_read(fields[FIELD_ROLE_ORDER], raw, 0).number,
		.last = (__u32)trace_field_read(fields[FIELD_ROLE_LAST], raw, 0).number,
	};
	return true;
}
