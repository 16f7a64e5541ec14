#include "perfdata/tracepoint.h"

#include <event-parse.h>

#include "base/append.h"
#include "base/error.h"
#include "perfdata/cursor.h"
#include "perfdata/format.h"
#include "perfdata/print_plan.h"

enum {
	FORMAT_BYTES_MOST = 256 * 1024,
	/* libtraceevent trusts an offset and a length from the data, each of 16 bits. */
	PADDED_RAW_SIZE = 4 * (UINT16_MAX + 1),
};

static const char print_marker[] = "\nprint fmt: ";

struct tracepoint_set {
	struct tep_handle *tep;
	GPtrArray *tracepoints;
	GHashTable *by_id;
	struct symbol_hook hook;
	struct trace_seq text;
	uint8_t *padded_raw;
};

static void free_tracepoint(void *data)
{
	struct tracepoint *tracepoint = data;
	print_plan_free(tracepoint->plan);
	g_free(tracepoint->fields);
	g_free(tracepoint);
}

static char *resolve_for_library(void *data, unsigned long long *address, char **module)
{
	const struct symbol_hook *hook = data;
	uint64_t start = 0;
	const char *name = hook->resolve ? hook->resolve(hook->data, *address, &start) : NULL;
	if (name)
		*address = start;
	*module = NULL;
	return (char *)name;
}

tracepoint_set *tracepoint_set_new(void)
{
	tracepoint_set *set = g_new0(tracepoint_set, 1);
	tep_set_loglevel(TEP_LOG_NONE);
	set->tep = tep_alloc();
	tep_set_file_bigendian(set->tep, tep_is_bigendian());
	tep_set_long_size(set->tep, sizeof(long));
	tep_set_function_resolver(set->tep, resolve_for_library, &set->hook);
	set->tracepoints = g_ptr_array_new_with_free_func(free_tracepoint);
	set->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	trace_seq_init(&set->text);
	return set;
}

void tracepoint_set_free(tracepoint_set *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->by_id);
	g_ptr_array_unref(set->tracepoints);
	tep_free(set->tep);
	trace_seq_destroy(&set->text);
	g_free(set->padded_raw);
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

static bool is_printed_in_hex(const struct tep_format_field *field)
{
	const char *format = field->event->print_fmt.format;
	const char *at = format ? strstr(format, field->name) : NULL;
	if (!at || !at[strlen(field->name)] || !strchr("=: ", at[strlen(field->name)]))
		return field->flags & TEP_FIELD_IS_POINTER;
	at += strlen(field->name);
	at += strspn(at, "=: ");
	if (*at == '%')
		at += strspn(at, "%#0123456789lLz");
	return *at == 'x' || *at == 'p' || g_str_has_prefix(at, "0x");
}

static struct trace_field describe_field(const struct tep_format_field *field)
{
	bool dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;
	bool many = dynamic || field->flags & TEP_FIELD_IS_ARRAY ||
		    !is_number_size((unsigned)field->size);
	bool text = many && strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
		    !strchr(field->type, '*');
	return (struct trace_field){
		.name = field->name,
		.type = field->type,
		.offset = (unsigned)field->offset,
		.size = (unsigned)field->size,
		.element_size = !many  ? (unsigned)field->size
				: text ? 1
				       : array_element_size(field),
		.is_text = text,
		.is_array = text ? dynamic && field->size > 4 : many,
		.is_signed = field->flags & TEP_FIELD_IS_SIGNED,
		.is_hex = is_printed_in_hex(field),
		.is_dynamic = dynamic,
		.is_relative = field->flags & TEP_FIELD_IS_RELATIVE,
		.big_endian = tep_is_file_bigendian(field->event->tep),
	};
}

static bool describe_fields(GArray *fields, const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		if (!field->name || !field->type || (unsigned)field->offset > UINT16_MAX ||
		    (unsigned)field->size > UINT16_MAX)
			return false;
		struct trace_field described = describe_field(field);
		g_array_append_val(fields, described);
	}
	return true;
}

static struct tracepoint *describe_event(struct tep_event *event)
{
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct trace_field));
	if (!describe_fields(fields, event->format.common_fields))
		return NULL;
	unsigned common_count = fields->len;
	if (!describe_fields(fields, event->format.fields))
		return NULL;

	struct tracepoint *tracepoint = g_new(struct tracepoint, 1);
	*tracepoint = (struct tracepoint){
		.group = event->system,
		.name = event->name,
		.id = (unsigned)event->id,
		.field_count = fields->len,
		.common_count = common_count,
		.event = event,
	};
	tracepoint->fields = g_array_steal(fields, NULL);
	return tracepoint;
}

/* Takes out what libtraceevent cannot parse: the print format, and N in "char[][N]". */
static void simplify_probe_format(GString *format, size_t print_at)
{
	g_string_truncate(format, print_at);
	g_string_append(format, "\"\"\n");
	for (char *at = format->str; (at = strstr(at, "[]["));) {
		at += strlen("[]");
		g_string_erase(format, at - format->str, (gssize)strcspn(at, " "));
	}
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
	if (print && is_probe)
		simplify_probe_format(text, (size_t)(print - format));

	struct tep_event *event = NULL;
	if (print && text->len <= FORMAT_BYTES_MOST)
		tep_parse_format(set->tep, &event, text->str, text->len, group);
	struct tracepoint *tracepoint = event ? describe_event(event) : NULL;
	if (!tracepoint) {
		error_set(error, ERROR_BAD_DATA, "the format of an event in '%s' is malformed",
			  group);
		return NULL;
	}
	tracepoint->set = set;
	tracepoint->is_probe = is_probe;
	tracepoint->is_return = is_return;
	if (is_probe)
		tracepoint->plan = print_plan_new(tracepoint, print, &set->hook);
	g_ptr_array_add(set->tracepoints, tracepoint);
	g_hash_table_replace(set->by_id, &tracepoint->id, tracepoint);
	return tracepoint;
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
	if (*strings)
		tep_parse_printk_formats(set->tep, strings);

	if (first_error)
		g_propagate_error(error, first_error);
	else if (cursor.reader.failed)
		error_set(error, ERROR_BAD_DATA, "the event formats end early");
	return !first_error && !cursor.reader.failed;
}

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		if (g_str_equal(tracepoint->fields[i].name, name))
			return &tracepoint->fields[i];
	return NULL;
}

static void print_fields(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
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

static bool holds_all_fields(const struct tracepoint *tracepoint, struct bytes raw)
{
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		if (!trace_field_bytes(&tracepoint->fields[i], raw).data)
			return false;
	return raw.data && raw.size <= UINT16_MAX;
}

static void print_with_library(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	tracepoint_set *set = tracepoint->set;
	if (!set->padded_raw)
		set->padded_raw = g_malloc0(PADDED_RAW_SIZE);
	memcpy(set->padded_raw, raw.data, raw.size);
	struct tep_record record = { .data = set->padded_raw, .size = (int)raw.size };
	trace_seq_reset(&set->text);
	tep_print_event(set->tep, &set->text, &record, "%s", TEP_PRINT_INFO);
	memset(set->padded_raw, 0, raw.size);

	size_t length = strnlen(set->text.buffer, set->text.len);
	while (length && set->text.buffer[length - 1] == '\n')
		length--;
	append_printable(out, set->text.buffer, length);
}

/* libtraceevent picks the format by the id in the data, so that must be this event's. */
static bool library_can_print(const struct tracepoint *tracepoint, struct bytes raw)
{
	const struct tep_event *event = tracepoint->event;
	if (tracepoint->is_probe || !tracepoint->common_count || event->flags & TEP_EVENT_FL_FAILED)
		return false;
	return holds_all_fields(tracepoint, raw) &&
	       trace_field_read(&tracepoint->fields[0], raw, 0).number == tracepoint->id;
}

void tracepoint_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out)
{
	if (tracepoint->plan)
		print_plan_run(tracepoint->plan, raw, out);
	else if (library_can_print(tracepoint, raw))
		print_with_library(tracepoint, raw, out);
	else
		print_fields(tracepoint, raw, out);
}
