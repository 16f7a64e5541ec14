#include "perfdata/typed_event.h"

#include <inttypes.h>

#define UNREAD_WORDS                                                                               \
	"{2, \"(fault)\"}, {3, \"(unavailable)\"}, {4, \"(unseen)\"}, {5, \"(absent)\"}"

enum {
	WORD_BYTES = 8,
	LOCATOR_SHIFT = 16,
	/* With a copy of the user stack, a sample must still fit into 64 KiB. */
	MAX_RAW_BYTES = 32768,
	/* Each takes 200 bytes of the print format, and a reader takes only so long a format. */
	MAX_PRINTED_VALUES = 512,
};

struct format_writer {
	GString *fields, *print, *arguments;
	GHashTable *names;
	unsigned state; /* The index of the next value. */
};

/* perf knows a field only by its name, so each needs its own. */
static const char *take_name(const struct format_writer *writer, const char *wanted)
{
	g_autofree char *plain = field_name_to_identifier(wanted);
	char *name = g_strdup(plain);
	for (unsigned number = 1; g_hash_table_contains(writer->names, name); number++) {
		g_free(name);
		name = g_strdup_printf("%s_%u", plain, number);
	}
	g_hash_table_add(writer->names, name);
	return name;
}

static void declare(GString *out, const struct trace_field *field, const char *name)
{
	g_string_append_printf(out, "\tfield:%s %s", field->type, name);
	if (field->is_array)
		g_string_append_printf(out, "[%u]", field->size / field->element_size);
	g_string_append_printf(out, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset,
			       field->size, field->value.is_signed);
}

/* With a precision of 0, printf writes nothing for the number 0. */
static void print_number(const struct format_writer *writer, const struct trace_field *field,
			 const char *access)
{
	static const char *const lengths[] = { "hh", "h", "", "ll" };
	enum value_kind kind = field->value.kind;
	bool is_hex = kind == VALUE_HEX || kind == VALUE_SYMBOL || kind == VALUE_FLOAT;
	g_string_append_printf(writer->print, "%%s%%.*%s%s",
			       lengths[__builtin_ctz(field->element_size)],
			       is_hex			? "x"
			       : field->value.is_signed ? "d"
							: "u");
	g_string_append_printf(writer->arguments,
			       ", __print_symbolic(REC->" TYPED_STATES_NAME
			       "[%u], {0, \"%s\"}, " UNREAD_WORDS "), REC->" TYPED_STATES_NAME
			       "[%u] == 0, REC->%s",
			       writer->state, is_hex ? "0x" : "", writer->state, access);
}

/* The state stands within the quotes, like the kernel's own "(fault)". perf 6.1 has no %c. */
static void print_string(const struct format_writer *writer, const char *name,
			 enum value_format format)
{
	g_string_append(writer->print, "\\\"%s%s\\\"");
	if (format > FORMAT_COUNTED)
		g_string_append_printf(
			writer->arguments,
			", __print_hex_str(__get_dynamic_array(%s), __get_dynamic_array_len(%s) - 1)",
			name, name);
	else
		g_string_append_printf(writer->arguments, ", __get_str(%s)", name);
	g_string_append_printf(writer->arguments,
			       ", __print_symbolic(REC->" TYPED_STATES_NAME
			       "[%u], {0, \"\"}, {1, \"...\"}, " UNREAD_WORDS ")",
			       writer->state);
}

/* libtraceevent has no arrays of strings, so each element is a field. Returns its name. */
static const char *declare_string(const struct format_writer *writer, struct trace_field field,
				  unsigned index)
{
	const char *name = take_name(writer, field.name);
	field.offset += index * TYPED_LOCATOR_BYTES;
	field.size = TYPED_LOCATOR_BYTES;
	field.is_array = false;
	declare(writer->fields, &field, name);
	return name;
}

static void write_value(struct format_writer *writer, const struct trace_field *field)
{
	unsigned count = field->source ? field_elements(field->source) : 1;
	bool is_printed = writer->state + count <= MAX_PRINTED_VALUES || !field->source;
	const char *name = field->is_dynamic ? NULL : take_name(writer, field->name);
	if (name)
		declare(writer->fields, field, name);
	g_string_append_printf(writer->print, " %s=%s", field->name, field->is_array ? "{" : "");
	for (unsigned i = 0; i < count; i++, writer->state++) {
		const char *string = name ? NULL : declare_string(writer, *field, i);
		g_autofree char *element = name ? g_strdup_printf("%s[%u]", name, i) : NULL;
		if (!is_printed)
			continue;
		g_string_append(writer->print, i ? "," : "");
		if (string)
			print_string(writer, string, field->value.format);
		else
			print_number(writer, field, field->is_array ? element : name);
	}
	g_string_append_printf(writer->print, "%s%s", is_printed ? "" : "...",
			       field->is_array ? "}" : "");
}

char *typed_event_format(const schema *described, const char *name, uint64_t id)
{
	bool has_caller = described->is_return_probe;
	g_autoptr(GArray) fields = typed_event_lay_out(described);
	g_autoptr(GString) print = g_string_new(has_caller ? "(%lx <- %lx)" : "(%lx)");
	g_autoptr(GString) arguments = g_string_new(
		has_caller ? ", REC->__probe_func, REC->__probe_ret_ip" : ", REC->__probe_ip");
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct format_writer writer = { g_string_new(NULL), print, arguments, names };
	g_string_printf(writer.fields, "name: %s\nID: %" PRIu64 "\nformat:\n", name, id);
	for (guint i = 0; i < fields->len; i++) {
		const struct trace_field *field = &g_array_index(fields, struct trace_field, i);
		if (i == TYPED_COMMON_FIELDS)
			g_string_append_c(writer.fields, '\n');
		if (field->state_offset)
			write_value(&writer, field);
		else
			declare(writer.fields, field, take_name(&writer, field->name));
	}
	g_string_append_printf(writer.fields, "\nprint fmt: \"%s\"%s\n", print->str,
			       arguments->str);
	return g_string_free(writer.fields, FALSE);
}

static void store(uint8_t *to, unsigned size, uint64_t number)
{
	memcpy(to, (uint8_t *)&number + (G_BYTE_ORDER == G_BIG_ENDIAN ? WORD_BYTES - size : 0),
	       size);
}

/* A string that was not read is stored as an empty one. */
static enum datum_state store_string(GByteArray *raw, unsigned offset, const struct datum *value)
{
	size_t whole = datum_is_read(value) ? value->text.size : 0;
	guint size = (guint)MIN(whole, MAX_RAW_BYTES - MIN(raw->len, MAX_RAW_BYTES));
	store(raw->data + offset, TYPED_LOCATOR_BYTES, (size + 1) << LOCATOR_SHIFT | raw->len);
	g_byte_array_append(raw, value->text.data, size);
	g_byte_array_append(raw, (const guint8 *)"", 1);
	return size < whole ? DATUM_CUT : value->state;
}

static void store_value(GByteArray *raw, const struct trace_field *field, unsigned index,
			const struct datum *value)
{
	enum datum_state state = value->state;
	if (field->is_dynamic)
		state = store_string(raw, field->offset + index * TYPED_LOCATOR_BYTES, value);
	else if (datum_is_read(value))
		store(raw->data + field->offset + (size_t)index * field->element_size,
		      field->element_size, value->number);
	raw->data[field->state_offset + index] = (uint8_t)state;
}

void typed_event_encode(const struct tracepoint *tracepoint, const struct typed_hit *hit,
			GByteArray *raw)
{
	const struct trace_field *last = &tracepoint->fields[tracepoint->field_count - 1];
	g_byte_array_set_size(raw, last->offset + last->size);
	memset(raw->data, 0, raw->len);
	const uint64_t header[] = { tracepoint->id, 0, 0, hit->thread, hit->address, hit->caller };
	const uint64_t by_role[FIELD_ROLES] = {
		[FIELD_ROLE_SITE] = hit->site,	       [FIELD_ROLE_OWNER] = hit->owner,
		[FIELD_ROLE_FRAME] = hit->frame,       [FIELD_ROLE_TREE] = hit->place.tree,
		[FIELD_ROLE_ORDER] = hit->place.order, [FIELD_ROLE_LAST] = hit->place.last
	};
	const struct datum *next = hit->values;
	for (unsigned i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (field->role == FIELD_ROLE_DURATION)
			store_value(raw, field, 0, &hit->duration);
		else if (field->role == FIELD_ROLE_VALUE)
			for (unsigned k = 0; k < field_elements(field->source); k++)
				store_value(raw, field, k, next++);
		else if (field->role != FIELD_ROLE_STATES)
			store(raw->data + field->offset, field->size,
			      i < G_N_ELEMENTS(header) && !field->role ? header[i]
								       : by_role[field->role]);
	}
}
