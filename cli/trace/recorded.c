#include "cli/trace/recorded.h"

#include "base/error.h"
#include "cli/reading.h"

static bool print_hit(trace_printer *printer, struct hit *hit, GError **error)
{
	if (hit->kind == HIT_PAUSE)
		return trace_printer_flush(printer, error);
	if (hit->kind != HIT_SAMPLE)
		return true;
	struct trace_line line = { hit->event->name, hit->event->tracepoint, &hit->sample,
				   hit->thread->comm,
				   printer->options->has_stacks ? hit_stack(hit) : NULL };
	return trace_printer_add(printer, &line, error);
}

int trace_recorded(const char *path, const char *filter, const struct trace_options *options,
		   GError **error)
{
	g_auto(reading) input = reading_defaults();
	input.input = path;
	input.options.symbols.search = options->symbols.search;
	input.options.stacks = options->stacks;
	if ((filter && !selection_add_filter(&input.options.selection, filter, error)) ||
	    !reading_open(&input, -1, error))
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
		is_well = print_hit(printer, hit, error);
	return is_well && trace_printer_flush(printer, error) ? reading_finish(&input, error)
							      : EXIT_FAILED;
}
