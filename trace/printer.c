#include "trace/printer.h"

enum {
	FLUSH_BYTES = 64 * 1024
};

trace_printer *trace_printer_new(const struct trace_options *options, GError **error)
{
	output *out = output_open_text(options->path, error);
	if (!out)
		return NULL;
	trace_printer *printer = g_new(trace_printer, 1);
	*printer = (trace_printer){ options, out, g_string_new(NULL) };
	return printer;
}

void trace_printer_free(trace_printer *printer)
{
	output_free(printer->out);
	g_string_free(printer->text, TRUE);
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

bool trace_printer_take(trace_printer *printer, struct hit *hit, GError **error)
{
	if (hit->kind == HIT_SAMPLE)
		print_hit(printer, hit);
	if (hit->kind != HIT_PAUSE && printer->text->len < FLUSH_BYTES)
		return true;
	struct bytes text = { (uint8_t *)printer->text->str, printer->text->len };
	bool is_written = output_append(printer->out, text, error);
	g_string_truncate(printer->text, 0);
	return is_written;
}
