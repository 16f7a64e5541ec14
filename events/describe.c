#include "events/describe.h"

#include <inttypes.h>
#include <unistd.h>

#include "perfdata/encode.h"
#include "perfdata/typed_event.h"
#include "tracefs/events.h"

#define TRACING_VERSION "0.6"

static void encode_sized_text(GByteArray *out, const char *text)
{
	encode_u64(out, strlen(text));
	encode_bytes(out, text, strlen(text));
}

static bool encode_tracing_header(GByteArray *out, const tracefs *fs, GError **error)
{
	g_autofree char *page = tracefs_header_page(fs, NULL, error);
	g_autofree char *header = page ? tracefs_header_event(fs, NULL, error) : NULL;
	if (!header)
		return false;
	const uint8_t machine[] = { G_BYTE_ORDER == G_BIG_ENDIAN, sizeof(long) };
	encode_name(out, PERF_TRACING_MAGIC TRACING_VERSION, 1);
	encode_bytes(out, machine, sizeof(machine));
	encode_u32(out, (uint32_t)getpagesize());
	encode_name(out, "header_page", 1);
	encode_sized_text(out, page);
	encode_name(out, "header_event", 1);
	encode_sized_text(out, header);
	return true;
}

/* The constant strings that some tracepoints record only the address of, and the schemas. */
static void encode_strings(GByteArray *out, const tracefs *fs, const GPtrArray *tracepoints)
{
	g_autofree char *constants = tracefs_read(fs, "printk_formats", NULL, NULL);
	g_autoptr(GString) strings = g_string_new(constants);
	for (guint i = 0; i < tracepoints->len; i++) {
		const struct event *event = tracepoints->pdata[i];
		if (event->tracepoint.schema)
			g_string_append_printf(strings, "0x%" PRIx64 " : \"%s\"\n",
					       SCHEMA_ADDRESS + (uint64_t)event->attr.config,
					       event->tracepoint.schema);
	}
	encode_u32(out, (uint32_t)strings->len);
	encode_bytes(out, strings->str, strings->len);
}

/* Each format is listed under a group of its own; readers do not mind a group's name repeating. */
static bool encode_tracing_data(GByteArray *out, const GPtrArray *tracepoints, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	if (!fs || !encode_tracing_header(out, fs, error))
		return false;
	encode_u32(out, 0); /* Formats of ftrace's own events. */
	encode_u32(out, tracepoints->len);
	for (guint i = 0; i < tracepoints->len; i++) {
		const struct event *tracepoint = tracepoints->pdata[i];
		encode_name(out, tracepoint->tracepoint.group, 1);
		encode_u32(out, 1);
		encode_sized_text(out, tracepoint->tracepoint.format);
	}
	encode_u32(out, 0); /* kallsyms */

	encode_strings(out, fs, tracepoints);
	encode_u64(out, 0); /* Saved command names. */
	return true;
}

static gboolean is_same_tracepoint(const void *left, const void *right)
{
	return ((const struct event *)left)->attr.config ==
	       ((const struct event *)right)->attr.config;
}

GArray *event_list_ids(const struct event *event)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (guint i = 0; i < event->descriptors->len; i++)
		if (event_descriptor(event, i)->fd >= 0)
			g_array_append_val(ids, event_descriptor(event, i)->id);
	return event->is_virtual ? g_array_append_val(ids, event->virtual_id) : ids;
}

static GArray *list_number(uint64_t number)
{
	return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(number)), number);
}

bool events_describe(const GPtrArray *events, bool numbered, perf_writer *writer, GError **error)
{
	g_autoptr(GPtrArray) tracepoints = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		g_autoptr(GArray) ids = numbered ? list_number(i + 1) : event_list_ids(event);
		perf_writer_add_event(writer, &event->attr, event->name, ids);
		if (event_is_tracepoint(event) &&
		    !g_ptr_array_find_with_equal_func(tracepoints, event, is_same_tracepoint, NULL))
			g_ptr_array_add(tracepoints, event);
	}
	return !tracepoints->len ||
	       encode_tracing_data(perf_writer_add_feature(writer, PERF_FEATURE_TRACING_DATA),
				   tracepoints, error);
}

void events_describe_groups(const GPtrArray *events, perf_writer *writer)
{
	g_autoptr(GByteArray) groups = g_byte_array_new();
	uint32_t count = 0;
	for (guint first = 0, end = 1; first < events->len; first = end++) {
		const struct event *leader = events->pdata[first];
		while (end < events->len &&
		       ((const struct event *)events->pdata[end])->leader == leader)
			end++;
		if (end - first == 1)
			continue;
		encode_string(groups, "{anon_group}");
		encode_u32(groups, first);
		encode_u32(groups, end - first);
		count++;
	}
	if (!count)
		return;
	GByteArray *out = perf_writer_add_feature(writer, PERF_FEATURE_GROUP_DESC);
	encode_u32(out, count);
	encode_bytes(out, groups->data, groups->len);
}
