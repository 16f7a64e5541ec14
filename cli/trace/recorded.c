#include "cli/trace/recorded.h"

#include "base/error.h"
#include "cli/reading.h"
#include "perfdata/sample_filter.h"

/* In a graph the filter judges only the roots, so it has to suit them. */
static bool check_graph_filter(const replay *source, const char *filter, GError **error)
{
	const GPtrArray *events = replay_events(source);
	g_autoptr(GPtrArray) roots = g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		const struct tracepoint *format =
			((struct recorded_event *)events->pdata[i])->tracepoint;
		if (format && format->schema && format->schema->is_graph_root)
			g_ptr_array_add(roots, (void *)format);
	}
	g_autoptr(sample_filter) trial = sample_filter_new(filter, error);
	return trial &&
	       (!roots->len || sample_filter_bind(trial, roots, "the root of the graph", error));
}

int trace_recorded(const char *path, const char *filter, const struct trace_options *options,
		   GError **error)
{
	g_auto(reading) input = reading_defaults();
	input.input = path;
	input.options.symbols.search = options->reading.symbols.search;
	input.options.stacks = options->reading.stacks;
	if ((filter && !selection_add_filter(&input.options.selection, filter, error)) ||
	    !reading_open(&input, -1, error) ||
	    (filter && !check_graph_filter(input.source, filter, error)))
		return EXIT_FAILED;
	if (options->has_stacks && !replay_has_stacks(input.source)) {
		error_set(error, ERROR_USAGE, "%s has no call stacks",
			  recording_name(replay_recording(input.source)));
		error_hint(error, "Record it with -g.");
		return EXIT_FAILED;
	}
	g_autoptr(trace_printer) printer = trace_printer_new(options, error);
	bool is_well = printer != NULL;
	for (struct hit *hit;
	     is_well && !printer->is_satisfied && (hit = replay_next(input.source));)
		is_well = trace_printer_take(printer, hit, error);
	return is_well && trace_printer_finish(printer, error) ? reading_finish(&input, error)
							       : EXIT_FAILED;
}
