#include "base/error.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/stat/aggregate.h"
#include "stat/counter.h"

#define DEFAULT_EVENTS                                                                             \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"     \
	"branch-misses"
#define DEFAULT_CPU_EVENTS                                                                         \
	"cpu-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"      \
	"branch-misses"

enum {
	MOST_RUNS = 1000000
};

enum key {
	KEY_INTERVAL,
	KEY_REPEAT,
	KEY_NO_SCALE,
	KEY_TIMEOUT,
	KEY_RECORDING,
};

/* clang-format off */
#define COUNTING_OPTIONS \
	CAPTURE_OPTIONS(0, 0, 0, 0), \
	STAT_LAYOUT_OPTIONS, \
	{ KEY_INTERVAL, 'I', "interval-print", "MS", "Print the counts of each interval" }, \
	{ KEY_NO_SCALE, 0, "no-scale", NULL, "Do not scale multiplexed counts" }, \
	{ KEY_TIMEOUT, 0, "timeout", "MS", "The same as --duration, in milliseconds", OPTION_HIDDEN }
/* clang-format on */

static const struct option_spec stat_options[] = {
	COUNTING_OPTIONS,
	{ KEY_REPEAT, 'r', "repeat", "N", "Run the command N times, and print the mean" },
	STAT_FILE_OPTIONS,
	AGGREGATE_OPTIONS,
	{ 0 },
};

static const struct option_spec record_options[] = {
	COUNTING_OPTIONS,
	{ KEY_RECORDING, 'o', "output", "FILE", "Write to FILE, not perf.data; - is a pipe" },
	{ 0 },
};

struct settings {
	struct capture_options chosen;
	struct aggregate_options aggregate;
	struct stat_output output;
	struct stat_config config;
	guint64 runs;
	const char *recording; /* The file of stat record, or NULL. */
	char **argv;
};

/* Where the counts go. Either may be NULL. */
struct outlets {
	const struct stat_config *config;
	struct stat_printer *printer;
	perf_writer *writer;
};

static bool take_option(struct settings *settings, const struct given_option *option,
			GError **error)
{
	guint64 milliseconds = 0;
	bool is_valid = true;
	switch (option->key) {
	case KEY_INTERVAL:
		is_valid = option_number("-I", option->value, 1, G_MAXINT, &milliseconds, error);
		settings->config.interval_ms = (unsigned)milliseconds;
		return is_valid;
	case KEY_TIMEOUT:
		is_valid = option_number("--timeout", option->value, 1, G_MAXINT, &milliseconds,
					 error);
		settings->chosen.capture.target.duration =
			(gint64)milliseconds * G_TIME_SPAN_MILLISECOND;
		return is_valid;
	case KEY_REPEAT:
		return option_number("-r", option->value, 1, MOST_RUNS, &settings->runs, error);
	case KEY_NO_SCALE:
		settings->config.scale = false;
		return true;
	case KEY_RECORDING:
		settings->recording = option->value;
		return true;
	default:
		if (option->key >= AGGREGATE_KEY_FIRST)
			return aggregate_options_take(&settings->aggregate, &settings->chosen,
						      option, error);
		return option->key >= STAT_KEY_FIRST
			       ? stat_output_take_option(&settings->output, option, error)
			       : capture_options_take(&settings->chosen, option, error);
	}
}

static bool records_to_stdout(const struct settings *settings)
{
	return !g_strcmp0(settings->recording, "-");
}

static bool take_options(struct settings *settings, const struct arguments *arguments,
			 GError **error)
{
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(settings,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return false;
	struct capture *capture = &settings->chosen.capture;
	struct session_target *watched = &capture->target;
	bool has_cpus = watched->cpus ||
			(!session_target_has_tasks(watched) &&
			 (watched->all_cpus || capture->cgroups->len || !watched->command));
	if (settings->output.per_cpu && !has_cpus)
		return error_set(error, ERROR_USAGE, "-A needs CPUs to tell apart: add -a or -C");
	if (settings->runs > 1 && !watched->command)
		return error_set(error, ERROR_USAGE, "-r needs a command to repeat");
	if (settings->runs > 1 && settings->config.interval_ms)
		return error_set(error, ERROR_USAGE, "-r and -I cannot be combined");

	const char *separator = settings->output.style.separator;
	if (separator && strchr(separator, '/') && g_file_test(separator, G_FILE_TEST_IS_REGULAR))
		message_warning("in kp stat, -x is the field separator. To probe %s, use --exec.",
				separator);

	bool aggregates = aggregate_options_are_given(&settings->aggregate);
	if (settings->runs > 1 && aggregates)
		return error_set(error, ERROR_USAGE,
				 "-r cannot be combined with --by, --hist, --sum or --latency");
	if ((settings->aggregate.max_keys || settings->aggregate.top) && !aggregates)
		return error_set(error, ERROR_USAGE, "%s needs --by, --hist, --sum or --latency",
				 settings->aggregate.top ? "--top" : "--max-keys");

	if (!capture->requests->len && !aggregates)
		capture_options_add(&settings->chosen,
				    has_cpus ? DEFAULT_CPU_EVENTS : DEFAULT_EVENTS, false);
	settings->config.per_cpu = settings->output.per_cpu;
	watched->spare_stdout =
		records_to_stdout(settings) || stat_output_needs_stdout(&settings->output);
	return capture_options_check(&settings->chosen, error);
}

static bool pass_counts(void *context, const struct counts *counts, GError **error)
{
	const struct outlets *outlets = context;
	return (!outlets->writer ||
		stat_store_counts(outlets->writer, counts, outlets->config, error)) &&
	       (!outlets->printer || stat_printer_add(outlets->printer, counts, error));
}

static bool count_session(const struct settings *settings, struct session *session,
			  struct stat_printer *printer, GError **error)
{
	g_autoptr(perf_writer) writer =
		settings->recording ? perf_writer_new(settings->recording, error) : NULL;
	if (settings->recording && !writer)
		return false;
	struct outlets outlets = { &settings->config, records_to_stdout(settings) ? NULL : printer,
				   writer };
	gint64 interval = settings->config.interval_ms * G_TIME_SPAN_MILLISECOND;
	bool is_whole = (!writer || stat_store_start(writer, session, &settings->config,
						     settings->argv, error)) &&
			counter_run(session, interval, pass_counts, &outlets, error) &&
			(!writer || perf_writer_finish(writer, error));
	if (writer && !session->stopped)
		perf_writer_discard(writer);
	return is_whole;
}

/* The status is that of the first run that failed. */
static int count_runs(struct settings *settings, struct stat_printer *printer, GError **error)
{
	struct capture *capture = &settings->chosen.capture;
	int status = EXIT_OK;
	for (guint64 i = 0; i < settings->runs; i++) {
		g_autoptr(owned_session) session =
			session_new(capture->events, &capture->target, SESSION_COUNT, error);
		if (!session || !counter_open(session, error) ||
		    !capture_attach(capture, session, error) ||
		    !count_session(settings, session, printer, error))
			return EXIT_FAILED;
		losses_report_misses(capture->events);
		struct capture_losses losses = capture_detach(capture);
		losses_report_capture(capture, &losses, false);
		int ending = ending_of_command(session);
		status = status ? status : ending;
		if (session->signal)
			break;
	}
	return stat_printer_finish(printer, error) ? status : EXIT_FAILED;
}

static int count(struct settings *settings, GError **error)
{
	g_autofree char *title = capture_describe_target(&settings->chosen.capture);
	struct stat_printer printer = { stat_output_open(&settings->output, error),
					&settings->output.style, &settings->config, title };
	if (!printer.out)
		return EXIT_FAILED;
	int status = count_runs(settings, &printer, error);
	stat_printer_clear(&printer);
	fclose(printer.out);
	if (!error_is(*error, ERROR_INTERRUPTED))
		return status;
	g_clear_error(error);
	return EXIT_OK;
}

static int run_with(const char *recording, const struct arguments *arguments, GError **error)
{
	struct settings settings = {
		.config.scale = true, .runs = 1, .recording = recording, .argv = arguments->argv
	};
	struct capture *capture = &settings.chosen.capture;
	capture_options_init(&settings.chosen, CAPTURE_COUNTS, arguments);
	aggregate_options_init(&settings.aggregate);
	int status = EXIT_FAILED;
	bool is_valid = take_options(&settings, arguments, error);
	if (is_valid && aggregate_options_are_given(&settings.aggregate))
		status = stat_aggregate(&settings.aggregate, capture, &settings.output,
					settings.config.interval_ms, error);
	else if (is_valid && capture_plan(capture, error) && capture_install(capture, error))
		status = count(&settings, error);
	status = ending_of_capture(capture, status, error);
	aggregate_options_clear(&settings.aggregate);
	return status;
}

static int run_stat(const struct arguments *arguments, GError **error)
{
	return run_with(NULL, arguments, error);
}

static int run_record(const struct arguments *arguments, GError **error)
{
	return run_with("perf.data", arguments, error);
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events",
	.description =
		"Counts events and temporary probes, and prints the counts in perf's layout. "
		"With --by, --hist, --sum or --latency the hits are added up in the kernel, "
		"which suits functions that are too hot to record.",
	.usage = "[OPTIONS] [--] COMMAND...\n[OPTIONS] -a | -C LIST | -p PID | -t TID",
	.examples =
		"kp stat -- make\n"
		"kp stat -e 'syscalls:sys_enter_open*' -a -I 1000\n"
		"kp stat --probe 'vfs_read count' --filter 'count > 4096' -p 4242\n"
		"kp stat -e syscalls:sys_enter_read --by comm --top 5 -a\n"
		"kp stat --latency vfs_read -a -- sleep 5\n"
		"kp stat --exec ./server --probe 'handle:12 req->path:string' --by path -p 4242\n"
		"kp stat --probe 'tcp_sendmsg size' --hist size --by comm -I 1000",
	.options = stat_options,
	.takes_workload = true,
	.run = run_stat,
};

const struct command stat_record_command = {
	.name = "stat record",
	.summary = "Count events, and keep the counts in perf.data",
	.usage = "[OPTIONS] [--] COMMAND...\n[OPTIONS] -a | -C LIST | -p PID | -t TID",
	.examples = "kp stat record -e cs -a -I 1000 -- sleep 60\n"
		    "kp stat record -o - -- make | kp stat report -i -",
	.options = record_options,
	.takes_workload = true,
	.run = run_record,
};
