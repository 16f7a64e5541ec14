#include "cli/trace/live.h"

#include "base/error.h"
#include "capture/live.h"
#include "cli/command.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"

struct tracer {
	struct capture *capture;
	trace_printer *printer;
	uint64_t lost;
};

static bool take_hit(void *context, struct hit *hit, GError **error)
{
	struct tracer *tracer = context;
	if (hit->kind == HIT_LOST && !tracer->lost)
		message_warning("hits come faster than they are printed, and some are lost.");
	tracer->lost += hit->kind == HIT_LOST ? hit->lost : 0;
	return trace_printer_take(tracer->printer, hit, error);
}

static void announce(void *context)
{
	const struct session_target *watched = &((const struct tracer *)context)->capture->target;
	if (!watched->command)
		message_info("Tracing.%s", watched->duration ? "" : " Press Ctrl-C to stop.");
}

static bool has_unsure_zero(const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++)
		if (event_zero_is_unsure(events->pdata[i]))
			return true;
	return false;
}

/* A pipe that is closed ends the run, and is no failure. */
static bool run_tracer(struct tracer *tracer, const struct session *session,
		       struct sampler *sampler, GError **error)
{
	struct capture *capture = tracer->capture;
	trace_printer *printer = tracer->printer;
	struct live_sink sink = { take_hit, announce, &printer->is_satisfied, tracer };
	g_autoptr(GError) problem = NULL;
	bool is_whole = live_run(capture, sampler, &printer->options->reading, &sink, &problem) &&
			trace_printer_finish(printer, &problem);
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
	return printer && run_tracer(&(struct tracer){ capture, printer }, session, sampler, error)
		       ? ending_of_command(session)
		       : EXIT_FAILED;
}
