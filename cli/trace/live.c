#include "cli/trace/live.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "capture/live.h"
#include "cli/command.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"

struct tracer {
	struct capture *capture;
	trace_printer *printer;
	GHashTable *formats; /* From each struct event that has one to its struct tracepoint. */
	uint64_t lost;
	machine *host;
	struct stack *stack;
};

static bool flush(void *context, GError **error)
{
	return trace_printer_flush(((const struct tracer *)context)->printer, error);
}

static bool print_sample(const struct tracer *tracer, const struct live_record *record,
			 GError **error)
{
	const struct trace_options *options = tracer->printer->options;
	const struct sample *sample = &record->sample;
	if (options->has_stacks)
		stack_resolve(tracer->host, NULL,
			      machine_thread(tracer->host, sample->pid, sample->tid),
			      &(struct recorded_event){ .attr = record->event->attr }, sample,
			      &options->stacks, tracer->stack);
	struct trace_line line = { record->event->name,
				   g_hash_table_lookup(tracer->formats, record->event), sample,
				   record->comm, options->has_stacks ? tracer->stack : NULL };
	return trace_printer_add(tracer->printer, &line, error);
}

static bool take_record(void *context, const struct live_record *record, GError **error)
{
	struct tracer *tracer = context;
	const struct perf_event_header *header = record->header;
	if (header->type == PERF_RECORD_SAMPLE)
		return print_sample(tracer, record, error);
	if (header->type == PERF_RECORD_LOST) {
		if (!tracer->lost)
			message_warning(
				"hits come faster than they are printed, and some are lost.");
		tracer->lost += ((const struct perf_record_lost *)header)->lost;
	}
	/* It remembers every task, so it is told of them only if stacks need it. */
	bool is_kernels = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (tracer->printer->options->has_stacks ||
	    (is_kernels && header->type == PERF_RECORD_MMAP))
		machine_apply(tracer->host, header);
	return true;
}

static void announce(void *context)
{
	const struct session_target *watched = &((const struct tracer *)context)->capture->target;
	if (!watched->command)
		message_info("Tracing.%s", watched->duration ? "" : " Press Ctrl-C to stop.");
}

static const char *name_kernel_address(void *context, uint64_t address, uint64_t *start)
{
	struct frame frame;
	machine_resolve(context, NULL, address, false, &frame);
	*start = address - frame.distance;
	return frame.function ? frame.function->name : NULL;
}

static bool has_unsure_zero(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++)
		if (event_zero_is_unsure(events->pdata[i]))
			return true;
	return false;
}

static bool read_formats(const struct tracer *tracer, GError **error)
{
	tracepoint_set *known = capture_formats(tracer->capture);
	g_autoptr(GPtrArray) events = event_array_shown(tracer->capture->events);
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		const struct event_tracepoint *point = &event->tracepoint;
		if (!event_is_tracepoint(event))
			continue;
		const struct tracepoint *format = tracepoint_set_find(known, event->attr.config);
		format = format ? format
				: tracepoint_set_add(known, point->group, point->format, error);
		if (!format)
			return false;
		g_hash_table_insert(tracer->formats, event, (void *)format);
	}
	tracepoint_set_resolver(known, name_kernel_address, tracer->host);
	return true;
}

/* A pipe that is closed ends the run, and is no failure. */
static bool run_tracer(struct tracer *tracer, const struct session *session,
		       struct sampler *sampler, GError **error)
{
	struct capture *capture = tracer->capture;
	const trace_printer *printer = tracer->printer;
	struct live_sink sink = { take_record, flush, announce, &printer->is_satisfied, tracer };
	g_autoptr(GError) problem = NULL;
	bool is_whole = live_run(capture, sampler, &sink, &problem);
	struct capture_losses losses = capture_detach(capture);
	if (error_is(problem, ERROR_INTERRUPTED))
		return true;
	/* Once it has all the hits that were asked for, only losses before the last one matter. */
	if (session->stopped && (!printer->is_satisfied || tracer->lost))
		losses_report(capture->events, tracer->lost);
	losses_report_capture(capture, &losses, !tracer->lost && !printer->is_satisfied);
	if (!is_whole)
		g_propagate_error(error, g_steal_pointer(&problem));
	else if (!printer->hits)
		message_info(has_unsure_zero(capture->events) ? "No hits were seen." : "No hits.");
	return is_whole;
}

static bool print_hits(struct capture *capture, const struct session *session,
		       struct sampler *sampler, trace_printer *printer, GError **error)
{
	g_autoptr(GHashTable) formats = g_hash_table_new(NULL, NULL);
	g_autofree struct stack *stack = g_new(struct stack, 1);
	struct tracer tracer = { capture, printer, formats, .stack = stack };
	struct utsname kernel = { 0 };
	struct recording_info info;
	uname(&kernel);
	recording_info_init(&info);
	info.release = g_strdup(kernel.release);
	tracer.host = machine_new(&printer->options->symbols, &info, error);
	bool is_whole = tracer.host && read_formats(&tracer, error) &&
			run_tracer(&tracer, session, sampler, error);
	machine_free(tracer.host);
	recording_info_clear(&info);
	return is_whole;
}

/* Every fault or switch is a hit, where kp record would take a sample of them. */
static void take_every_hit(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		if (event->attr.type == PERF_TYPE_SOFTWARE && !event_is_clock(event) &&
		    !event->attr.sample_period)
			event->attr.sample_period = 1;
	}
}

int trace_live(struct capture *capture, const struct sampler_options *sampling,
	       const struct trace_options *options, GError **error)
{
	take_every_hit(capture->events);
	g_autoptr(owned_session) session =
		session_new(capture->events, &capture->target, SESSION_SAMPLE, error);
	g_autoptr(owned_sampler) sampler = session ? sampler_new(session, sampling, error) : NULL;
	g_autoptr(trace_printer) printer = sampler && capture_attach(capture, session, error)
						   ? trace_printer_new(options, error)
						   : NULL;
	return printer && print_hits(capture, session, sampler, printer, error)
		       ? ending_of_command(session)
		       : EXIT_FAILED;
}
