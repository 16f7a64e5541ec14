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

bool trace_printer_add(trace_printer *printer, const struct trace_line *line, GError **error)
{
	if (printer->options->json)
		trace_print_json(line, printer->text);
	else
		trace_print_text(line, printer->text);
	printer->is_satisfied = ++printer->hits == printer->options->max_hits;
	return printer->text->len < FLUSH_BYTES || trace_printer_flush(printer, error);
}

bool trace_printer_flush(trace_printer *printer, GError **error)
{
	struct bytes text = { (uint8_t *)printer->text->str, printer->text->len };
	bool is_written = output_append(printer->out, text, error);
	g_string_truncate(printer->text, 0);
	return is_written;
}
