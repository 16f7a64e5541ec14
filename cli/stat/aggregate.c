#include "cli/stat/aggregate.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "capture/request.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/stat/aggregate_hint.h"
#include "cli/stat/answer.h"

#define CLEAR_SCREEN "\033[H\033[2J"

enum {
	USUAL_LINES = 24,
	USUAL_COLUMNS = 80,
};

struct run {
	const struct stat_style *style;
	FILE *out;
	gint64 interval;
	bool redraws;
	bool has_printed;
	bool lacks_bpf; /* The programs could not be set up. */
	struct capture *capture;
	unsigned top;
	const char *target;
	struct session *session;
	stack_names *names;
	programs *loaded;
	tallies *total; /* Of the intervals so far, if they are redrawn. */
};

static void print_screen(const struct run *run, const struct answer *answer, GString *text)
{
	struct winsize size = { 0 };
	ioctl(fileno(run->out), TIOCGWINSZ, &size);
	answer_print_screen(answer, size.ws_row ? size.ws_row : USUAL_LINES,
			    size.ws_col ? size.ws_col : USUAL_COLUMNS, text);
}

static void format_answer(const struct run *run, const struct answer *answer, GString *text)
{
	if (run->style->json) {
		answer_print_json(answer, text);
	} else if (run->style->separator) {
		answer_print_separated(answer, run->style->separator, !run->has_printed, text);
		g_autoptr(GPtrArray) losses = answer_list_losses(answer);
		losses_report_sentences(losses);
	} else if (run->redraws && answer->is_interval) {
		print_screen(run, answer, text);
	} else {
		answer_print_text(answer, text);
	}
}

static uint64_t count_missed(const struct run *run)
{
	uint64_t missed = programs_skipped_hits(run->loaded);
	for (guint i = 0; i < run->session->events->len; i++)
		missed += ((const struct event *)run->session->events->pdata[i])->missed;
	return missed;
}

/* A screen shows each interval, and at the end the whole run. */
static bool print_answer(struct run *run, GError **error)
{
	bool is_last = run->session->stopped;
	gint64 now = is_last ? run->session->stopped : g_get_monotonic_time();
	g_autoptr(tallies) counted = programs_take(run->loaded, error);
	if (!counted)
		return false;
	if (run->names)
		stack_names_update(run->names, run->loaded);
	struct answer answer = { .capture = run->capture,
				 .top = run->top,
				 .names = run->names,
				 .target = run->target,
				 .counted = counted,
				 .elapsed = now - run->session->started,
				 .is_interval = run->interval && !(run->redraws && is_last),
				 .missed = is_last ? count_missed(run) : 0 };
	if (run->total)
		tallies_merge(run->total, counted);
	else if (run->redraws)
		run->total = g_steal_pointer(&counted);
	if (run->redraws && is_last)
		answer.counted = run->total;

	struct grouping grouping = { &run->capture->aggregation, run->capture->bpf_tables,
				     stack_names_merge, run->names };
	g_autoptr(GPtrArray) groups = groups_collect(answer.counted, &grouping);
	answer.groups = groups;
	g_autoptr(GString) text = g_string_new(run->redraws ? CLEAR_SCREEN : "");
	format_answer(run, &answer, text);
	run->has_printed = true;
	fwrite(text->str, 1, text->len, run->out);
	return stat_flush(run->out, error);
}

static bool run_session(struct run *run, GError **error)
{
	struct session *session = run->session;
	if (!session_start(session, error))
		return false;
	if (!session->workload && !session->target->duration)
		message_info("Counting until Ctrl-C.");
	gint64 deadline = run->interval ? session->started + run->interval : G_MAXINT64;
	while ((run->names ? stack_names_wait(run->names, run->loaded, deadline)
			   : session_wait(session, NULL, 0, deadline)) != SESSION_ENDED) {
		gint64 late = g_get_monotonic_time() - deadline;
		if (!run->interval || late < 0)
			continue;
		/* The last interval is printed below, with what comes before the events stop. */
		if (session->target->duration &&
		    deadline >= session->started + session->target->duration)
			break;
		deadline += (late / run->interval + 1) * run->interval;
		if (!print_answer(run, error)) {
			session_halt(session);
			return false;
		}
	}
	session_stop(session);
	losses_report_doubts(session->events);
	return print_answer(run, error);
}

static bool needs_names(const struct capture *capture)
{
	const GPtrArray *tables = capture->bpf_tables->tables;
	for (guint i = 0; i < tables->len; i++) {
		for (guint j = 0; j < capture->aggregation.key_count; j++) {
			enum value_kind kind = hit_table_field(tables->pdata[i], j)->type.kind;
			if (kind == VALUE_STACK || kind == VALUE_SYMBOL)
				return true;
		}
	}
	return false;
}

/* The session's own events count nothing, but put uprobes into the target and nowhere else. */
static int add_up(struct run *run, GError **error)
{
	struct capture *capture = run->capture;
	bool has_names = needs_names(capture);
	g_autoptr(owned_session) session =
		session_new(capture->events, &capture->target,
			    has_names ? SESSION_SAMPLE : SESSION_COUNT, error);
	if (!session)
		return EXIT_FAILED;
	g_autoptr(stack_names) names =
		has_names ? stack_names_open(session, &capture->search, error) : NULL;
	if (has_names ? !names : !session_open(session, error))
		return EXIT_FAILED;
	run->lacks_bpf = !capture_attach(capture, session, error);
	run->session = session;
	run->names = names;
	run->loaded = capture_programs(capture);
	bool is_whole = run->loaded && run_session(run, error);
	capture_detach(capture);
	if (is_whole)
		return ending_of_command(session);
	if (!error_is(*error, ERROR_INTERRUPTED))
		return EXIT_FAILED;
	g_clear_error(error);
	return EXIT_OK;
}

int stat_aggregate(struct aggregate_options *asked, struct capture *capture,
		   const struct stat_output *output, unsigned interval_ms,
		   const struct arguments *arguments, GError **error)
{
	if (output->per_cpu || output->style.grouping == GROUPING_ALWAYS) {
		error_set(error, ERROR_USAGE,
			  "%s cannot be combined with --by, --hist, --sum or --latency",
			  output->per_cpu ? "-A" : "-B");
		if (output->per_cpu)
			error_hint(error, "Use --by cpu.");
		return EXIT_FAILED;
	}
	if (!aggregate_options_apply(asked, capture, error))
		return EXIT_FAILED;
	capture->aggregation.has_intervals = interval_ms > 0;
	if (!capture_has_bpf(capture)) {
		g_propagate_error(error, g_error_copy(capture->no_bpf));
		aggregate_hint_recording(asked, capture, arguments, error);
		return EXIT_FAILED;
	}
	bool is_installed = capture_plan(capture, error) && capture_install(capture, error);
	if (capture->was_refused_bpf && !capture->user_filter)
		aggregate_hint_recording(asked, capture, arguments, error);
	FILE *out = is_installed ? stat_output_open(output, error) : NULL;
	if (!out)
		return EXIT_FAILED;

	g_autofree char *title = capture_describe_target(capture);
	bool is_screen = !output->style.json && !output->style.separator && isatty(fileno(out)) &&
			 g_strcmp0(g_getenv("TERM"), "dumb");
	struct run run = { .style = &output->style,
			   .out = out,
			   .interval = interval_ms * G_TIME_SPAN_MILLISECOND,
			   .redraws = interval_ms && is_screen,
			   .capture = capture,
			   .top = asked->top ? (unsigned)asked->top : G_MAXUINT,
			   .target = title };
	int status = add_up(&run, error);
	if (run.lacks_bpf && *error && !error_is(*error, ERROR_USAGE))
		aggregate_hint_recording(asked, capture, arguments, error);
	tallies_free(run.total);
	fclose(out);
	return status;
}
