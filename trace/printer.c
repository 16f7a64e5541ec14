#include "trace/printer.h"

#include "trace/graph.h"

enum {
	FLUSH_BYTES = 64 * 1024,
	GRAPH_ROUND_NS = 50 * 1000 * 1000, /* A file has no pauses to go by. */
};

static void print_tree(void *context, const struct tree *whole)
{
	trace_printer *printer = context;
	if (whole->is_rejected || printer->is_satisfied ||
	    (!whole->has_root && printer->options->is_filtered))
		return;
	(printer->options->json ? graph_print_json : graph_print_text)(whole, printer->text);
	printer->is_satisfied = ++printer->hits == printer->options->max_hits;
}

trace_printer *trace_printer_new(const struct trace_options *options, GError **error)
{
	output *out = output_open_text(options->path, error);
	if (!out)
		return NULL;
	trace_printer *printer = g_new(trace_printer, 1);
	*printer = (trace_printer){ options, out, g_string_new(NULL),
				    trees_new(print_tree, printer), g_string_new(NULL) };
	return printer;
}

void trace_printer_free(trace_printer *printer)
{
	output_free(printer->out);
	g_string_free(printer->text, TRUE);
	trees_free(printer->graph);
	g_string_free(printer->node, TRUE);
	g_free(printer);
}

static void print_hit(trace_printer *printer, struct hit *hit)
{
	const struct trace_options *options = printer->options;
	struct hit_extras extras = { .has_writer = options->has_writers };
	extras.path = options->followed ? paths_take(options->followed, hit) : NULL;
	if (options->followed && !extras.path)
		return;
	extras.stack = options->has_stacks ? hit_stack(hit) : NULL;
	if (options->json)
		trace_print_json(hit, &extras, printer->text);
	else
		trace_print_text(hit, &extras, options->width, printer->text);
	printer->is_satisfied = ++printer->hits == options->max_hits;
}

/* A filter on a recording judges only the roots. */
static void add_to_graph(trace_printer *printer, struct hit *hit, struct tree_place place)
{
	const struct trace_options *options = printer->options;
	GString *node = g_string_truncate(printer->node, 0);
	struct hit_extras extras = { options->has_stacks && !place.order ? hit_stack(hit) : NULL };
	if (options->json)
		trace_print_json(hit, &extras, node);
	else if (!place.order)
		trace_print_text(hit, &extras, 0, node);
	else
		graph_describe_call(hit, node);
	trees_add(printer->graph, place, (struct bytes){ (const uint8_t *)node->str, node->len },
		  hit->kind != HIT_SAMPLE);
	if (hit->sample.time > printer->round_time + GRAPH_ROUND_NS) {
		printer->round_time = hit->sample.time;
		trees_end_round(printer->graph);
	}
}

bool trace_printer_take(trace_printer *printer, struct hit *hit, GError **error)
{
	struct tree_place place;
	if (hit->kind == HIT_PAUSE)
		trees_end_round(printer->graph);
	else if (hit->kind <= HIT_LEFT_OUT && graph_find_place(hit, &place))
		add_to_graph(printer, hit, place);
	else if (hit->kind == HIT_SAMPLE)
		print_hit(printer, hit);
	if (hit->kind != HIT_PAUSE && printer->text->len < FLUSH_BYTES)
		return true;
	struct bytes text = { (uint8_t *)printer->text->str, printer->text->len };
	bool is_written = output_append(printer->out, text, error);
	g_string_truncate(printer->text, 0);
	return is_written;
}

bool trace_printer_finish(trace_printer *printer, GError **error)
{
	trees_finish(printer->graph);
	return trace_printer_take(printer, &(struct hit){ HIT_PAUSE }, error);
}
