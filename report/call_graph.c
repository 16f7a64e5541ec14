#include "report/call_graph.h"

#include "base/append.h"
#include "base/error.h"

#define MARGIN "            "
#define STEP "          " /* From one bar to the next. */

struct drawing {
	const struct graph_style *style;
	uint64_t all;
	GString *bars; /* What each line starts with. */
	GString *out;
};

static int position_of(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (g_str_equal(word, words[i]))
			return i;
	return -1;
}

bool graph_style_parse(struct graph_style *style, const char *text, GError **error)
{
	static const char *const shapes[] = { "graph", "fractal", "flat", "folded", "none", NULL };
	static const char *const values[] = { "percent", "period", "count", NULL };
	static const char *const orders[] = { "caller", "callee", NULL };
	static const char *const keys[] = { "function", "address", "srcline", NULL };
	g_auto(GStrv) words = g_strsplit(text, ",", 0);
	unsigned numbers = 0;
	for (char **word = words; *word; word++) {
		char *end = NULL;
		double number = g_ascii_strtod(*word, &end);
		bool is_number = **word && !*end && number >= 0 && number <= UINT16_MAX;
		if (position_of(*word, shapes) >= 0) {
			style->shape = position_of(*word, shapes);
		} else if (position_of(*word, values) >= 0) {
			style->value = position_of(*word, values);
		} else if (position_of(*word, orders) >= 0) {
			style->order = GRAPH_CALLER + position_of(*word, orders);
		} else if (position_of(*word, keys) >= 0) {
			style->by_line = position_of(*word, keys);
		} else if (is_number && !numbers++) {
			style->least_percent = number;
		} else if (is_number && numbers == 2) {
			style->most_branches = (unsigned)number;
		} else {
			error_set(error, ERROR_USAGE, "-g does not take '%s'", *word);
			return error_hint(error, "It takes graph|fractal|flat|folded|none, a least "
						 "percentage, caller|callee, function|srcline and "
						 "percent|period|count, with commas.");
		}
	}
	return true;
}

static void print_value(const struct drawing *drawing, struct weight weight, uint64_t whole)
{
	if (drawing->style->value == GRAPH_PERCENT)
		g_string_append_printf(drawing->out, "%.2f%%", percent_of(weight.period, whole));
	else
		append_unsigned(
			drawing->out,
			drawing->style->value == GRAPH_COUNT ? weight.samples : weight.period, 0);
}

static void print_name(const struct call_node *node, GString *out)
{
	append_text(out, call_node_name(node));
	if (node->function && node->label) {
		append_text(out, " ");
		append_text(out, node->label);
	}
	if (node->function && node->function->is_inlined)
		append_text(out, INLINED_MARK);
}

static void print_line(const struct drawing *drawing, const char *start,
		       const struct call_node *node)
{
	append_text(drawing->out, drawing->bars->str);
	append_text(drawing->out, start);
	if (node)
		print_name(node, drawing->out);
	append_text(drawing->out, "\n");
}

/* Prints the frames after @node that every path through it has, and returns the last. */
static const struct call_node *print_run(const struct drawing *drawing,
					 const struct call_node *node)
{
	while (node->child && !node->child->sibling && !node->own.samples) {
		node = node->child;
		print_line(drawing, "", node);
	}
	return node;
}

static void print_branches(struct drawing *drawing, const struct call_node *parent);

static void print_branch(struct drawing *drawing, const struct call_node *node, uint64_t whole,
			 bool is_last)
{
	size_t length = drawing->bars->len;
	if (node->function)
		print_line(drawing, "|", NULL);
	append_text(drawing->bars, is_last ? " " : "|");
	append_text(drawing->out, drawing->bars->str);
	append_text(drawing->out, "--");
	print_value(drawing, node->total, whole);
	append_text(drawing->out, "--");
	print_name(node, drawing->out);
	append_text(drawing->out, "\n");
	append_text(drawing->bars, STEP);
	print_branches(drawing, print_run(drawing, node));
	g_string_truncate(drawing->bars, length);
}

static void print_branches(struct drawing *drawing, const struct call_node *parent)
{
	const struct graph_style *style = drawing->style;
	g_autoptr(GPtrArray) children = call_node_children(parent, false);
	struct call_node rest = { .label = "[...]",
				  .total = { parent->total.period - parent->own.period,
					     parent->total.samples - parent->own.samples } };
	uint64_t whole = style->shape == GRAPH_FRACTAL ? rest.total.period : drawing->all;
	guint count = 0;
	for (; count < children->len && (!style->most_branches || count < style->most_branches);
	     count++) {
		const struct call_node *child = children->pdata[count];
		if (percent_of(child->total.period, whole) < style->least_percent)
			break;
		rest.total.period -= child->total.period;
		rest.total.samples -= child->total.samples;
	}
	g_ptr_array_set_size(children, (int)count);
	if (style->shape == GRAPH_FRACTAL && count && rest.total.samples)
		g_ptr_array_add(children, &rest);
	for (guint i = 0; i < children->len; i++)
		print_branch(drawing, children->pdata[i], whole, i + 1 == children->len);
}

static void print_tree(struct drawing *drawing, const struct call_node *root,
		       const struct function *shown)
{
	const struct call_node *node = root->child;
	size_t start = drawing->out->len;
	if (!node || node->sibling || root->own.samples) {
		node = root;
	} else if (drawing->style->shape == GRAPH_TREE &&
		   percent_of(node->total.period, drawing->all) < drawing->style->least_percent) {
		return;
	} else if (node->function != shown || node->label ||
		   (node->child && !node->child->sibling && !node->own.samples)) {
		node = node->function == shown && !node->label ? node->child : node;
		print_line(drawing, "|", NULL);
		print_line(drawing, "---", node);
		append_text(drawing->bars, "   ");
		node = print_run(drawing, node);
	}
	print_branches(drawing, node);
	if (drawing->out->len > start)
		append_text(drawing->out, "\n");
}

static void collect_paths(const struct call_node *node, GPtrArray *paths)
{
	g_autoptr(GPtrArray) children = call_node_children(node, true);
	if (node->parent && node->own.samples)
		g_ptr_array_add(paths, (void *)node);
	for (guint i = 0; i < children->len; i++)
		collect_paths(children->pdata[i], paths);
}

static int compare_paths(const void *left, const void *right)
{
	uint64_t a = (*(struct call_node *const *)left)->own.period;
	uint64_t b = (*(struct call_node *const *)right)->own.period;
	return (a < b) - (a > b);
}

GPtrArray *call_graph_paths(const call_tree *graph)
{
	GPtrArray *paths = g_ptr_array_new();
	collect_paths(&graph->root, paths);
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

static void print_path(const struct call_node *node, const char *separator, GString *out)
{
	if (node->depth > 1) {
		print_path(node->parent, separator, out);
		append_text(out, separator);
	}
	print_name(node, out);
}

static void print_paths(const struct drawing *drawing, const call_tree *graph)
{
	const struct graph_style *style = drawing->style;
	const char *const next_line = "\n" MARGIN "    ";
	bool flat = style->shape == GRAPH_FLAT;
	g_autoptr(GPtrArray) paths = call_graph_paths(graph);
	for (guint i = 0; i < paths->len && (!style->most_branches || i < style->most_branches);
	     i++) {
		const struct call_node *end = paths->pdata[i];
		if (percent_of(end->own.period, drawing->all) < style->least_percent)
			break;
		append_text(drawing->out, flat ? " " STEP : "");
		print_value(drawing, end->own, drawing->all);
		append_text(drawing->out, flat ? next_line : " ");
		print_path(end, flat ? next_line : ";", drawing->out);
		append_text(drawing->out, flat ? "\n\n" : "\n");
	}
}

void call_graph_print(const call_tree *graph, const struct graph_style *style, uint64_t all,
		      const struct function *shown, GString *out)
{
	g_autoptr(GString) bars = g_string_new(MARGIN);
	struct drawing drawing = { style, all, bars, out };
	if (style->shape == GRAPH_FLAT || style->shape == GRAPH_FOLDED)
		print_paths(&drawing, graph);
	else
		print_tree(&drawing, &graph->root, shown);
}
