#include "trace/graph.h"

#include "base/append.h"
#include "base/text.h"
#include "perfdata/typed_event.h"
#include "trace/print.h"

enum {
	INDENT_STEP = 2,
	MAX_INDENTED_DEPTH = 64, /* Deeper calls say their depth instead. */
};

bool graph_find_place(const struct hit *hit, struct tree_place *place)
{
	return hit->event && typed_event_place(hit->event->tracepoint, hit->sample.raw, place);
}

void graph_describe_call(const struct hit *hit, GString *out)
{
	const struct schema_site *site = trace_find_site(hit);
	const char *label = site ? site->label : hit->event->name;
	append_printable(out, label, strlen(label));
	g_string_append_c(out, ':');
	typed_event_print_values(hit->event->tracepoint, hit->sample.raw, 0, out);
}

/* Ends the calls in @open (the `last` of each) that do not hold @node. Returns how many they were.
 */
static guint close_calls(GArray *open, const struct tree_node *node)
{
	guint before = open->len;
	while (open->len &&
	       (!node || g_array_index(open, uint32_t, open->len - 1) < node->place.order))
		g_array_set_size(open, open->len - 1);
	return before - open->len;
}

static uint32_t count_missing(const struct tree *printed)
{
	return printed->expected - MIN(printed->expected, printed->nodes->len);
}

static void append_indent(GString *out, guint depth)
{
	append_repeated(out, ' ', (long)MIN(depth, MAX_INDENTED_DEPTH) * INDENT_STEP);
	if (depth > MAX_INDENTED_DEPTH)
		g_string_append_printf(out, "[%u] ", depth);
}

/* The calls that a missing one has made would seem to be its caller's, so it keeps its line. */
static void append_gap(GString *out, guint depth, uint32_t count)
{
	append_indent(out, depth);
	g_string_append_printf(out, "(%u call%s missing here)\n", count, text_plural(count));
}

void graph_print_text(const struct tree *printed, GString *out)
{
	if (printed->has_root)
		g_string_append_len(
			out, (const char *)printed->data->data + tree_node(printed, 0)->offset,
			(gssize)tree_node(printed, 0)->size);
	else
		append_text(out, "(a call of the root, whose end was not seen)\n");
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t next = 1;
	for (guint i = printed->has_root; i < printed->nodes->len; i++) {
		const struct tree_node *node = tree_node(printed, i);
		if (node->place.order > next) {
			close_calls(open, &(struct tree_node){ .place.order = next });
			append_gap(out, open->len + 1, node->place.order - next);
		}
		next = node->place.order + 1;
		close_calls(open, node);
		append_indent(out, open->len + 1);
		struct bytes text = tree_node_data(printed, i);
		g_string_append_len(out, (const char *)text.data, (gssize)text.size);
		g_string_append_c(out, '\n');
		g_array_append_val(open, node->place.last);
	}
	uint32_t missing = count_missing(printed);
	if (!printed->has_root)
		append_text(
			out,
			"  (incomplete: the root was still running, was jumped out of, or was lost)\n");
	else if (missing)
		g_string_append_printf(out, "  (incomplete: %u call%s lost or did not return)\n",
				       missing, missing == 1 ? " was" : "s were");
	g_string_append_c(out, '\n');
}

/* Leaves the object open, and its array of calls. */
static void open_object(GString *out, struct bytes line)
{
	const char *text = (const char *)line.data;
	g_string_append_len(out, text, (const char *)memrchr(text, '}', line.size) - text);
	append_text(out, ",\"calls\":[");
}

static void close_objects(GString *out, guint count)
{
	for (guint i = 0; i < count; i++)
		append_text(out, "]}");
}

/* By hand, as a tree is as deep as the traced recursion, and json-c recurses. */
void graph_print_json(const struct tree *printed, GString *out)
{
	if (printed->has_root)
		open_object(out, tree_node_data(printed, 0));
	else
		append_text(out, "{\"event\":null,\"calls\":[");
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (guint i = printed->has_root; i < printed->nodes->len; i++) {
		guint closed = close_calls(open, tree_node(printed, i));
		close_objects(out, closed);
		append_text(out, closed ? "," : "");
		open_object(out, tree_node_data(printed, i));
		g_array_append_val(open, tree_node(printed, i)->place.last);
	}
	close_objects(out, close_calls(open, NULL));
	bool is_whole = printed->has_root && !count_missing(printed);
	g_string_append_printf(out, "],\"incomplete\":%s}\n", is_whole ? "false" : "true");
}
