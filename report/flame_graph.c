/*
 * Each frame is an inner <svg>, placed in percent: the picture fills any window, and names are
 * clipped without a script. report/flame_graph.js does the rest.
 */
#include "report/flame_graph.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/call_tree.h"
#include "report/embedded.h"

enum {
	FRAME_HEIGHT = 18,
	HEAD_HEIGHT = 76,
	FOOT_HEIGHT = 10,
	/* More than this make a browser slow, so the narrowest are merged... */
	WANTED_FRAMES = 20000,
	FINEST_PARTS = 20000, /* ...as is any below one part in so many... */
	COARSEST_PARTS = 500, /* ...but none that is a few pixels wide. */
};

static const char style[] =
	"text,input,button{font:12px system-ui,sans-serif;fill:#1c1917}"
	"#heading{font-size:16px;font-weight:600}#matched{text-anchor:end}"
	"#frames svg{cursor:pointer}#frames text{pointer-events:none}"
	"#frames rect{stroke:#fff;stroke-width:.6}#frames svg:hover rect{stroke:#1c1917;stroke-width:2}"
	"#frames .match rect{fill:#e879f9}#frames .above{opacity:.55}#frames .narrow text{display:none}"
	"div{display:flex;gap:8px;justify-content:flex-end;padding:2px}input{width:16em}";

struct picture {
	GString *out;
	unsigned rows;
	bool by_period;
	double least; /* The size of the narrowest frame that is drawn by itself. */
};

/* Events count different things, so beside each other only their samples can be compared. */
static call_tree *collect(replay *source, GStringChunk *names)
{
	call_tree *tree = call_tree_new();
	const struct recorded_event *event = NULL;
	struct call_node *top = NULL;
	for (struct hit *hit; (hit = replay_next(source));) {
		if (hit->kind != HIT_SAMPLE)
			continue;
		if (event != hit->event) {
			event = hit->event;
			top = call_tree_child(tree, &tree->root, NULL,
					      g_string_chunk_insert_const(names, event->name));
		}
		struct call_node *node = call_tree_child(tree, top, NULL, hit->thread->comm);
		const struct stack *stack = hit_stack(hit);
		for (unsigned i = stack->depth; i--;) {
			const struct frame *frame = &stack->frames[i];
			node = call_tree_child(tree, node, frame->function,
					       frame->function ? NULL : frame->binary->short_name);
		}
		if (!stack->depth)
			node = call_tree_child(tree, node, frame_function(hit_frame(hit)), NULL);
		weight_add(&node->own, (struct weight){ hit->sample.period, 1 });
	}
	call_tree_sum(tree);
	return tree;
}

static double size_of(const struct picture *picture, const struct call_node *node)
{
	return (double)(picture->by_period ? node->total.period : node->total.samples);
}

static void list_sizes(const struct picture *picture, const struct call_node *node, GArray *sizes)
{
	double size = size_of(picture, node);
	if (size < picture->least)
		return;
	g_array_append_val(sizes, size);
	for (const struct call_node *child = node->child; child; child = child->sibling)
		list_sizes(picture, child, sizes);
}

static int compare_sizes(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a < b) - (a > b);
}

static void choose_least(struct picture *picture, const struct call_node *base)
{
	double all = size_of(picture, base);
	picture->least = all / FINEST_PARTS;
	g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(double));
	list_sizes(picture, base, sizes);
	g_array_sort(sizes, compare_sizes);
	if (sizes->len > WANTED_FRAMES)
		picture->least =
			MIN(g_array_index(sizes, double, WANTED_FRAMES) + 1, all / COARSEST_PARTS);
}

static unsigned count_rows(const struct picture *picture, const struct call_node *node)
{
	unsigned rows = 0;
	for (const struct call_node *child = node->child; child; child = child->sibling)
		rows = MAX(rows, size_of(picture, child) < picture->least
					 ? 1
					 : count_rows(picture, child));
	return rows + 1;
}

/* Warm for programs, blue for the kernel, grey for the rest; varied a little by name. */
static void append_color(const struct call_node *node, GString *out)
{
	unsigned hash = g_str_hash(call_node_name(node)) * 2654435761U >> 16;
	if (!node->function)
		g_string_append(out, "#d6d3d1");
	else if (node->function->binary->in_kernel)
		g_string_append_printf(out, "hsl(%u,70%%,%u%%)", 190 + hash % 25,
				       68 + hash / 25 % 12);
	else
		g_string_append_printf(out, "hsl(%u,92%%,%u%%)", 12 + hash % 36,
				       63 + hash / 36 % 12);
}

static void draw(const struct picture *picture, const struct call_node *node, unsigned row,
		 double left, double all)
{
	double width = 100 * size_of(picture, node) / all;
	g_autofree char *name = g_markup_escape_text(call_node_name(node), -1);
	g_autofree char *file =
		node->function
			? g_markup_printf_escaped("%s in %s",
						  node->function->is_inlined ? INLINED_MARK : "",
						  node->function->binary->short_name)
			: g_strdup("");
	g_string_append_printf(
		picture->out,
		"<svg x=\"%.6f%%\" y=\"%u\" width=\"%.6f%%\" height=\"%u\"><title>%s%s: "
		"%" PRIu64 " sample%s, %.2f%%</title>"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"",
		left, (picture->rows - 1 - row) * FRAME_HEIGHT, width, FRAME_HEIGHT, name, file,
		node->total.samples, text_plural(node->total.samples), width);
	append_color(node, picture->out);
	g_string_append_printf(picture->out, "\"/><text x=\"4\" y=\"13\">%s</text></svg>\n", name);

	g_autoptr(GPtrArray) children = call_node_children(node, true);
	struct call_node merged = { 0 };
	unsigned merged_count = 0;
	for (guint i = 0; i < children->len; i++) {
		const struct call_node *child = children->pdata[i];
		if (size_of(picture, child) < picture->least) {
			weight_add(&merged.total, child->total);
			merged_count++;
			continue;
		}
		draw(picture, child, row + 1, left, all);
		left += 100 * size_of(picture, child) / all;
	}
	if (size_of(picture, &merged) * FINEST_PARTS < all)
		return;
	g_autofree char *label =
		g_strdup_printf("[%u narrow frame%s]", merged_count, text_plural(merged_count));
	merged.label = label;
	draw(picture, &merged, row + 1, left, all);
}

static void draw_head(const char *heading, GString *out)
{
	g_string_append_printf(
		out,
		"<g id=\"head\"><rect width=\"100%%\" height=\"%u\" fill=\"#fff\"/>\n"
		"<text id=\"heading\" x=\"1%%\" y=\"28\">%s</text>\n"
		"<text id=\"details\" x=\"1%%\" y=\"58\">"
		"Click a frame to zoom. Callers are below; the kernel is blue.</text>\n"
		"<text id=\"matched\" x=\"99%%\" y=\"58\"/>\n"
		"<foreignObject x=\"50%%\" y=\"8\" width=\"49%%\" height=\"32\">"
		"<div xmlns=\"http://www.w3.org/1999/xhtml\">"
		"<button id=\"reset\" hidden=\"\">Reset zoom</button>"
		"<input id=\"search\" type=\"search\" placeholder=\"Search (/)\"/>"
		"</div></foreignObject></g>\n",
		HEAD_HEIGHT, heading);
}

uint64_t flame_graph_draw(replay *source, GString *out)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(256);
	g_autoptr(call_tree) tree = collect(source, names);
	if (!tree->root.child)
		return 0;
	tree->root.label = "all events";
	const struct call_node *base = tree->root.child->sibling ? &tree->root : tree->root.child;
	struct picture picture = { out, .by_period = base->parent && base->total.period };
	choose_least(&picture, base);
	picture.rows = count_rows(&picture, base);
	g_autofree char *heading =
		g_markup_printf_escaped("%" PRIu64 " sample%s of %s", base->total.samples,
					text_plural(base->total.samples), base->label);
	g_string_append_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		"<title>%s</title><style>%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<svg id=\"frames\" x=\"1%%\" y=\"%u\" width=\"98%%\">\n",
		HEAD_HEIGHT + picture.rows * FRAME_HEIGHT + FOOT_HEIGHT, heading, style,
		HEAD_HEIGHT);
	draw(&picture, base, 0, 0, size_of(&picture, base));
	g_string_append(out, "</svg>\n");
	draw_head(heading, out);
	g_string_append_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n",
			       EMBEDDED_FLAME_GRAPH_JS);
	return base->total.samples;
}
