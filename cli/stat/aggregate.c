#include "cli/stat/aggregate.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "bpf/library.h"
#include "capture/request.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/stat/answer.h"

#define CLEAR_SCREEN "\033[H\033[2J"

enum {
	USUAL_LINES = 24,
	USUAL_COLUMNS = 80,
	NS_PER_US = 1000,
};

struct run {
	const struct stat_style *style;
	FILE *out;
	gint64 interval;
	bool redraws;
	bool has_printed;
	struct capture *capture;
	unsigned top;
	const char *target;
	struct session *session;
	stack_names *names;
	programs *loaded; /* NULL if kp adds up the hits itself. */
	tallies *total;	  /* Of the intervals so far, if they are redrawn. */
	gint64 deadline;  /* Of the interval. */
	uint64_t horizon; /* The same in nanoseconds. */
	gint64 rounds[2]; /* Without BPF: when the last two rounds ended, the later one first. */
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
	uint64_t missed = run->loaded ? programs_skipped_hits(run->loaded) : 0;
	for (guint i = 0; i < run->session->events->len; i++)
		missed += ((const struct event *)run->session->events->pdata[i])->missed;
	return missed;
}

/* A screen shows each interval, and at the end the whole run. */
static bool print_answer(struct run *run, gint64 now, GError **error)
{
	bool is_last = run->session->stopped;
	g_autoptr(tallies) counted = capture_take_tallies(run->capture, is_last, error);
	if (!counted)
		return false;
	if (run->names && run->loaded)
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

	struct grouping grouping = { &run->capture->aggregation, capture_tally_tables(run->capture),
				     stack_names_merge, run->names };
	g_autoptr(GPtrArray) groups = groups_collect(answer.counted, &grouping);
	answer.groups = groups;
	g_autoptr(GString) text = g_string_new(run->redraws ? CLEAR_SCREEN : "");
	format_answer(run, &answer, text);
	run->has_printed = true;
	fwrite(text->str, 1, text->len, run->out);
	return stat_flush(run->out, error);
}

/* Moves on to the first end of an interval that is after @now. */
static void set_deadline(struct run *run, gint64 now)
{
	const struct session *session = run->session;
	gint64 duration = session->target->duration;
	gint64 end =
		run->interval ? ((now - session->started) / run->interval + 1) * run->interval : 0;
	/* The last interval is printed with what comes before the events stop. */
	bool is_last = !end || (duration && end >= duration);
	run->deadline = is_last ? G_MAXINT64 : session->started + end;
	run->horizon = is_last ? UINT64_MAX : (uint64_t)run->deadline * NS_PER_US;
}

static void announce(void *context)
{
	struct run *run = context;
	if (!run->session->workload && !run->session->target->duration)
		message_info("Counting until Ctrl-C.");
	set_deadline(run, run->session->started);
}

static bool print_last(struct run *run, GError **error)
{
	losses_report_doubts(run->session->events);
	return print_answer(run, run->session->stopped, error);
}

static bool run_programs(struct run *run, GError **error)
{
	struct session *session = run->session;
	if (!session_start(session, error))
		return false;
	announce(run);
	while ((run->names ? stack_names_wait(run->names, run->loaded, run->deadline)
			   : session_wait(session, NULL, 0, run->deadline)) != SESSION_ENDED) {
		gint64 now = g_get_monotonic_time();
		if (now < run->deadline)
			continue;
		set_deadline(run, now);
		if (!print_answer(run, now, error)) {
			session_halt(session);
			return false;
		}
	}
	session_stop(session);
	return print_last(run, error);
}

static bool take_records(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	const struct run *run = context;
	const GPtrArray *events = run->session->events;
	if (run->names)
		stack_names_take(run->names, events->pdata[events->len - 1], records);
	return true;
}

/* A hit is read in the round after it was made, and added up in the round after that. */
static bool end_round(void *context, bool is_last, GError **error)
{
	struct run *run = context;
	gint64 settled = run->rounds[1], ended = run->deadline;
	run->rounds[1] = run->rounds[0];
	run->rounds[0] = g_get_monotonic_time();
	if (run->names) {
		g_autoptr(GArray) stacks = capture_take_stacks(run->capture);
		stack_names_add(run->names, stacks, UINT64_MAX);
	}
	if (is_last)
		return print_last(run, error);
	if (settled < ended)
		return true;
	set_deadline(run, settled);
	return print_answer(run, ended, error);
}

static bool needs_names(const struct capture *capture)
{
	const GPtrArray *tables = capture_tally_tables(capture)->tables;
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
static bool add_up_in_bpf(struct run *run, bool has_names, GError **error)
{
	struct capture *capture = run->capture;
	g_autoptr(stack_names) names =
		has_names ? stack_names_open(run->session, &capture->search, error) : NULL;
	if (has_names ? !names : !session_open(run->session, error))
		return false;
	if (!capture_attach(capture, run->session, error) && !capture->user_filter &&
	    !error_is(*error, ERROR_USAGE) && !error_is(*error, ERROR_INTERRUPTED))
		error_hint(error, TALLIES_WITHOUT_BPF_HINT);
	run->names = names;
	run->loaded = capture_programs(capture);
	return run->loaded && run_programs(run, error);
}

static void tell_cost(const GError *no_bpf)
{
	g_auto(GStrv) lines = g_strsplit(no_bpf->message, "\n", -1);
	message_info(
		"Hits are added up without BPF, so each costs more, and a very hot probe may lose some, which is then reported.");
	message_info("  The reason: %s.%s%s", lines[0], lines[1] ? " " : "",
		     lines[1] ? g_strstrip(lines[1]) : "");
}

static bool add_up_in_kp(struct run *run, bool has_names, GError **error)
{
	struct capture *capture = run->capture;
	if (!library_is_turned_off())
		tell_cost(capture->no_bpf);
	g_autoptr(stack_names) names = has_names ? stack_names_new(&capture->search, error) : NULL;
	if (has_names && !names)
		return false;
	run->names = names;
	struct sampler_options options = { .live = run->interval > 0,
					   .monotonic = true,
					   .skip_maps = !has_names };
	g_autoptr(owned_sampler) sampler = sampler_new(run->session, &options, error);
	struct sampler_sink sink = { .records = take_records,
				     .round = end_round,
				     .context = run,
				     .started = announce,
				     .wants_every_round = true,
				     .horizon = &run->horizon };
	return sampler && capture_stream(capture, sampler, &sink, error);
}

static int add_up(struct run *run, GError **error)
{
	struct capture *capture = run->capture;
	bool has_names = needs_names(capture);
	g_autoptr(owned_session) session =
		session_new(capture->events, &capture->target,
			    has_names || capture->no_bpf ? SESSION_SAMPLE : SESSION_COUNT, error);
	if (!session)
		return EXIT_FAILED;
	run->session = session;
	bool is_whole = (capture->no_bpf ? add_up_in_kp : add_up_in_bpf)(run, has_names, error);
	capture_detach(capture);
	if (is_whole)
		return ending_of_command(session);
	if (!error_is(*error, ERROR_INTERRUPTED))
		return EXIT_FAILED;
	g_clear_error(error);
	return EXIT_OK;
}

int stat_aggregate(struct aggregate_options *asked, struct capture *capture,
		   const struct stat_output *output, unsigned interval_ms, GError **error)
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
	if (!capture_has_bpf(capture) && capture->user_filter_path) {
		g_propagate_error(error, g_error_copy(capture->no_bpf));
		error_hint(error, "Use --filter in place of --bpf-filter.");
		return EXIT_FAILED;
	}
	bool is_installed = capture_plan(capture, error) && capture_install(capture, error);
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
	tallies_free(run.total);
	fclose(out);
	return status;
}
