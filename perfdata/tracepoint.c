#include "perfdata/tracepoint.h"

#include <event-parse.h>

#include "base/append.h"
#include "base/error.h"
#include "perfdata/cursor.h"
#include "perfdata/format.h"
#include "perfdata/print_library.h"
#include "perfdata/typed_layout.h"
#include "perfdata/typed_print.h"

enum {
	FORMAT_BYTES_MOST = 256 * 1024
};

static const char print_marker[] = "\nprint fmt: ";

struct tracepoint_set {
	struct tep_handle *tep; /* Has the formats without their print formats. */
	GPtrArray *tracepoints;
	GHashTable *by_id;
	struct symbol_hook hook;
	print_library *library;
	unsigned batches;
};

static void free_tracepoint(void *data)
{
	struct tracepoint *tracepoint = data;
	print_plan_free(tracepoint->plan);
	g_free(tracepoint->fields);
	g_free(tracepoint->format);
	schema_free(tracepoint->schema);
	g_free(tracepoint);
}

tracepoint_set *tracepoint_set_new(void)
{
	tracepoint_set *set = g_new0(tracepoint_set, 1);
	tep_set_loglevel(TEP_LOG_NONE);
	set->tep = tep_alloc();
	tep_set_file_bigendian(set->tep, tep_is_bigendian());
	tep_set_long_size(set->tep, sizeof(long));
	set->library = print_library_new(&set->hook);
	set->tracepoints = g_ptr_array_new_with_free_func(free_tracepoint);
	set->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	return set;
}

void tracepoint_set_free(tracepoint_set *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->by_id);
	g_ptr_array_unref(set->tracepoints);
	tep_free(set->tep);
	print_library_free(set->library);
	g_free(set);
}

void tracepoint_set_resolver(tracepoint_set *set, tracepoint_resolver resolver, void *data)
{
	set->hook = (struct symbol_hook){ resolver, data };
}

const struct tracepoint *tracepoint_set_find(const tracepoint_set *set, uint64_t id)
{
	return g_hash_table_lookup(set->by_id, &id);
}

static bool is_number_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* A probe's array is declared without a length, so the type's name has to tell. */
static unsigned array_element_size(const struct tep_format_field *field)
{
	static const struct {
		const char *word;
		unsigned size;
	} types[] = { { "s16", 2 }, { "u16", 2 }, { "s32", 4 },	     { "u32", 4 },
		      { "s64", 8 }, { "u64", 8 }, { "long long", 8 } };
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (strstr(field->type, types[i].word))
			return types[i].size;
	if (strstr(field->type, "long"))
		return tep_get_long_size(field->event->tep) == 4 ? 4 : 8;
	return is_number_size(field->elementsize) && !strstr(field->type, "8[") ? field->elementsize
										: 1;
}

static bool is_printed_in_hex(const struct tep_format_field *field, const char *print)
{
	const char *at = strstr(print, field->name);
	if (!at || !at[strlen(field->name)] || !strchr("=: ", at[strlen(field->name)]))
		return field->flags & TEP_FIELD_IS_POINTER;
	at += strlen(field->name);
	at += strspn(at, "=: ");
	if (*at == '%')
		at += strspn(at, "%#0123456789lLz");
	return *at == 'x' || *at == 'p' || g_str_has_prefix(at, "0x");
}

static struct trace_field describe_field(const struct tep_format_field *field, const char *print)
{
	bool dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
	bool many = dynamic || field->flags & TEP_FIELD_IS_ARRAY ||
		    !is_number_size((unsigned)field->size);
	bool text = many && strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
		    !strchr(field->type, '*');
	unsigned size = !many ? (unsigned)field->size : text ? 1 : array_element_size(field);
	enum value_kind kind = is_printed_in_hex(field, print) ? VALUE_HEX : VALUE_INTEGER;
	return (struct trace_field){
		.name = field->name,
		.type = field->type,
		.offset = (unsigned)field->offset,
		.size = (unsigned)field->size,
		.element_size = size,
		.value = { text ? VALUE_TEXT : kind, size * CHAR_BIT,
			   field->flags & TEP_FIELD_IS_SIGNED },
		.is_array = text ? dynamic && field->size > 4 : many,
		.is_dynamic = dynamic,
		.is_relative = field->flags & TEP_FIELD_IS_RELATIVE,
		.big_endian = tep_is_file_bigendian(field->event->tep),
	};
}

static bool describe_fields(GArray *fields, const struct tep_format_field *field, const char *print)
{
	for (; field; field = field->next) {
		if (!field->name || !field->type || (unsigned)field->offset > UINT16_MAX ||
		    (unsigned)field->size > UINT16_MAX)
			return false;
		struct trace_field described = describe_field(field, print);
		g_array_append_val(fields, described);
	}
	return true;
}

static struct tracepoint *describe_event(struct tep_event *event, const char *print)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct trace_field));
	if (!describe_fields(fields, event->format.common_fields, ""))
		return NULL;
	unsigned common_count = fields->len;
	if (!describe_fields(fields, event->format.fields, print))
		return NULL;

	struct tracepoint *tracepoint = g_new(struct tracepoint, 1);
	*tracepoint = (struct tracepoint){
		.group = event->system,
		.name = event->name,
		.id = (unsigned)event->id,
		.field_count = fields->len,
		.common_count = common_count,
	};
	tracepoint->fields = g_array_steal(fields, NULL);
	return tracepoint;
}

/* Takes out the print format, and the N in a probe's "char[][N]", which cannot be parsed. */
static void simplify_format(GString *format, size_t print_at)
{
	g_string_truncate(format, print_at);
	g_string_append(format, "\"\"\n");
	for (char *at = format->str; (at = strstr(at, "[]["));) {
		at += strlen("[]");
		g_string_erase(format, at - format->str, (gssize)strcspn(at, " "));
	}
}

/* The library takes any other byte for the end of its input, and may then follow a NULL. */
static bool is_plain_ascii(const char *text)
{
	while (g_ascii_isprint(*text) || *text == '\t' || *text == '\n')
		text++;
	return !*text;
}

const struct tracepoint *tracepoint_set_add(tracepoint_set *set, const char *group,
					    const char *format, GError **error)
{
	const char *print = strstr(format, print_marker);
	bool is_return = strstr(format, " __probe_func;");
	bool is_probe = is_return || strstr(format, " __probe_ip;");
	g_autoptr(GString) text = g_string_new(format);
	if (print)
		print += strlen(print_marker);
	if (print)
		simplify_format(text, (size_t)(print - format));

	struct tep_event *event = NULL;
	if (print && strlen(format) <= FORMAT_BYTES_MOST && is_plain_ascii(text->str))
		tep_parse_format(set->tep, &event, text->str, text->len, group);
	struct tracepoint *tracepoint = event ? describe_event(event, is_probe ? "" : print) : NULL;
	if (!tracepoint) {
		error_set(error, ERROR_BAD_DATA, "the format of an event in '%s' is malformed",
			  group);
		return NULL;
	}
	tracepoint->library = set->library;
	tracepoint->symbols = &set->hook;
	tracepoint->format = g_strdup(format);
	tracepoint->batch = set->batches;
	tracepoint->is_probe = is_probe;
	tracepoint->is_return = is_return;
	if (is_probe)
		tracepoint->plan = print_plan_new(tracepoint, print, &set->hook);
	g_ptr_array_add(set->tracepoints, tracepoint);
	g_hash_table_replace(set->by_id, &tracepoint->id, tracepoint);
	return tracepoint;
}

bool tracepoint_set_add_schema(tracepoint_set *set, uint64_t id, const char *text, GError **error)
{
	struct tracepoint *tracepoint = g_hash_table_lookup(set->by_id, &id);
	/* The fields of an event that came earlier in a pipe may be in use, and have to stay. */
	if (!tracepoint || tracepoint->batch != set->batches)
		return true;
	g_autoptr(schema) described = schema_parse(text, error);
	if (!described)
		return false;
	if (!typed_event_fits(tracepoint, described))
		return error_set(error, ERROR_BAD_DATA, "the types of %s:%s do not fit its format",
				 tracepoint->group, tracepoint->name);
	typed_event_attach(tracepoint, g_steal_pointer(&described),
			   tep_is_file_bigendian(set->tep));
	return true;
}

/* Each is a line among the constant @strings: 0xADDRESS : "TEXT" */
static void read_schemas(tracepoint_set *set, const char *strings, GError **first_error)
{
	g_auto(GStrv) lines = g_strsplit(strings, "\n", 0);
	for (char **line = lines; *line; line++) {
		char *rest = NULL;
		uint64_t id = g_ascii_strtoull(*line, &rest, 16) - SCHEMA_ADDRESS;
		if (id <= UINT16_MAX && g_str_has_prefix(rest, " : \""))
			tracepoint_set_add_schema(set, id, rest + strlen(" : \""),
						  *first_error ? NULL : first_error);
	}
}

static void read_formats(tracepoint_set *set, struct cursor *cursor, const char *group,
			 GError **first_error)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->reader.failed; count--) {
		g_autofree char *format = cursor_text(cursor, cursor_u64(cursor));
		if (!cursor->reader.failed)
			tracepoint_set_add(set, group, format, *first_error ? NULL : first_error);
	}
}

static bool read_preamble(tracepoint_set *set, struct cursor *cursor)
{
	struct reader *reader = &cursor->reader;
	struct bytes magic = reader_bytes(reader, strlen(PERF_TRACING_MAGIC));
	if (!magic.data || memcmp(magic.data, PERF_TRACING_MAGIC, magic.size) != 0)
		return false;
	reader_string(reader); /* The version. */
	cursor->big_endian = reader_u8(reader);
	tep_set_file_bigendian(set->tep, cursor->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(set->tep, reader_u8(reader) == 4 ? 4 : 8);
	print_library_distrust(set->library, cursor->big_endian, tep_get_long_size(set->tep));
	cursor_u32(cursor);	      /* The page size. */
	for (int i = 0; i < 2; i++) { /* header_page and header_event */
		reader_string(reader);
		reader_skip(reader, cursor_u64(cursor));
	}
	return true;
}

bool tracepoint_set_read(tracepoint_set *set, struct bytes tracing_data, GError **error)
{
	struct cursor cursor = { reader_start(tracing_data, 0) };
	if (!read_preamble(set, &cursor))
		return error_set(error, ERROR_BAD_DATA, "the event formats lack their signature");

	GError *first_error = NULL;
	read_formats(set, &cursor, "ftrace", &first_error);
	for (uint32_t count = cursor_u32(&cursor); count && !cursor.reader.failed; count--)
		read_formats(set, &cursor, reader_string(&cursor.reader), &first_error);
	reader_skip(&cursor.reader, cursor_u32(&cursor)); /* kallsyms, which perf leaves empty. */
	g_autofree char *strings = cursor_text(&cursor, cursor_u32(&cursor));
	print_library_add_strings(set->library, strings);
	read_schemas(set, strings, &first_error);
	set->batches++;

	if (first_error)
		g_propagate_error(error, first_error);
	else if (cursor.reader.failed)
		error_set(error, ERROR_BAD_DATA, "the event formats end early");
	return !first_error && !cursor.reader.failed;
}

G_NO_INLINE static void print_fields(const struct tracepoint *tracepoint, struct bytes raw,
				     GString *out)
{
	for (unsigned i = tracepoint->common_count; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		if (i > tracepoint->common_count)
			g_string_append_c(out, ' ');
		append_printable(out, field->name, strlen(field->name));
		g_string_append_c(out, '=');
		trace_field_print(field, raw, out);
	}
}

void tracepoint_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	if (tracepoint->schema)
		typed_event_print(tracepoint, raw, out);
	else if (tracepoint->plan)
		print_plan_run(tracepoint->plan, raw, out);
	else if (!print_library_run(tracepoint->library, tracepoint, raw, out))
		print_fields(tracepoint, raw, out);
}
