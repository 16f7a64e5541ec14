#include "cli/trace_run.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/calls.h"
#include "capture/perf/live.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/trace_print.h"
#include "perfdata/output.h"

enum {
	FLUSH_BYTES = 64 * 1024
};

struct tracer {
	const struct session *session;
	traced_reader *reader;
	const struct trace_options *options;
	output *out;
	GString *text;
	uint64_t hits, lost;
	bool is_satisfied;

	struct recording_info info;
	machine *host;
	struct stack *stack;
};

static bool flush(void *context, GError **error)
{
	struct tracer *tracer = context;
	struct bytes text = { (uint8_t *)tracer->text->str, tracer->text->len };
	bool written = output_append(tracer->out, text, error);
	g_string_truncate(tracer->text, 0);
	return written;
}

static const struct stack *resolve_stack(const struct tracer *tracer,
					 const struct live_record *record)
{
	if (!tracer->options->has_stacks)
		return NULL;
	const struct sample *sample = &record->sample;
	struct recorded_event event = { .attr = record->event->attr };
	stack_resolve(tracer->host, NULL, machine_thread(tracer->host, sample->pid, sample->tid),
		      &event, sample,
		      &(struct stack_options){ STACK_DEPTH_MOST, tracer->options->with_inlined
									 ? INLINED_IN_ALL
									 : INLINED_IN_NONE },
		      tracer->stack);
	return tracer->stack;
}

static bool print_sample(struct tracer *tracer, const struct live_record *record, GError **error)
{
	const struct traced_hit *hit =
		traced_reader_take(tracer->reader, record->event, &record->sample, record->comm);
	if (!hit)
		return true;
	if (tracer->options->json)
		trace_print_json(hit, resolve_stack(tracer, record), tracer->text);
	else
		trace_print_text(hit, resolve_stack(tracer, record), tracer->text);
	tracer->is_satisfied = ++tracer->hits == tracer->options->most_hits;
	return tracer->text->len < FLUSH_BYTES || flush(tracer, error);
}

static bool take_record(void *context, const struct live_record *record, GError **error)
{
	struct tracer *tracer = context;
	const void *body = record->header;
	if (record->header->type == PERF_RECORD_SAMPLE)
		return print_sample(tracer, record, error);
	if (record->header->type == PERF_RECORD_EXIT)
		traced_reader_note_exit(tracer->reader,
					(pid_t)((const struct perf_record_task *)body)->tid);
	if (record->header->type == PERF_RECORD_LOST) {
		if (!tracer->lost)
			message_warning(
				"hits come faster than they are printed, and some are lost.");
		tracer->lost += ((const struct perf_record_lost *)body)->lost;
		traced_reader_note_loss(tracer->reader);
	}
	/* It remembers every task, so it is told of them only if stacks need it. */
	bool is_kernels =
		(record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (tracer->options->has_stacks || (is_kernels && record->header->type == PERF_RECORD_MMAP))
		machine_apply(tracer->host, record->header);
	return true;
}

static void announce(void *context)
{
	const struct tracer *tracer = context;
	const struct session_target *watched = tracer->session->target;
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

static bool run_tracer(struct tracer *tracer, struct session *session, struct sampler *sampler,
		       GError **error)
{
	struct live_sink sink = { take_record, flush, announce, &tracer->is_satisfied, tracer };
	tracepoint_set_resolver(traced_reader_tracepoints(tracer->reader), name_kernel_address,
				tracer->host);
	g_autoptr(GError) failure = NULL;
	bool is_whole = live_run(session, sampler, &sink, &failure);
	if (error_is(failure, ERROR_INTERRUPTED))
		return true;
	/* Once it has all the hits that were asked for, only losses before the last one matter. */
	if (session->stopped && (!tracer->is_satisfied || tracer->lost))
		losses_report(session->events, tracer->lost);
	/* With -C, calls that returned on another CPU would seem to be open. */
	uint64_t too_deep =
		session->target->cpus ? 0 : traced_reader_count_too_deep(tracer->reader);
	if (too_deep)
		losses_warn("missed %" PRIu64
			    " return%s: Linux follows at most %d nested calls in a thread.",
			    too_deep, text_plural(too_deep), CALLS_MOST_NESTED);
	uint64_t unreturned = traced_reader_count_unreturned(tracer->reader);
	if (unreturned && !session->target->cpus && !tracer->lost && !tracer->is_satisfied)
		losses_warn(
			"%" PRIu64
			" call%s not shown, having thrown, called longjmp or exit, or not ended yet.",
			unreturned, unreturned == 1 ? " is" : "s are");
	uint64_t untested = traced_reader_count_untested(tracer->reader);
	if (untested)
		losses_warn("%" PRIu64 " call%s not shown, having left by a tail call, with no "
			    "result or duration for the filter to test.",
			    untested, untested == 1 ? " is" : "s are");
	if (!is_whole)
		g_propagate_error(error, g_steal_pointer(&failure));
	else if (!tracer->hits)
		message_info(has_unsure_zero(session->events) ? "No hits were seen." : "No hits.");
	return is_whole;
}

bool trace_run(struct session *session, struct sampler *sampler, traced_reader *reader,
	       const struct trace_options *options, GError **error)
{
	g_autoptr(output) out = output_open_text(options->path, error);
	if (!out)
		return false;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree struct stack *stack = g_new(struct stack, 1);
	struct tracer tracer = { session, reader, options, out, text, .stack = stack };

	struct utsname kernel = { 0 };
	uname(&kernel);
	recording_info_init(&tracer.info);
	tracer.info.release = g_strdup(kernel.release);
	tracer.host = machine_new(&options->symbols, &tracer.info, error);
	bool is_whole = tracer.host && run_tracer(&tracer, session, sampler, error);
	machine_free(tracer.host);
	recording_info_clear(&tracer.info);
	return is_whole;
}
