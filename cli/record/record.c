#include <inttypes.h>
#include <signal.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/capture_options.h"
#include "cli/ending.h"
#include "cli/losses.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "events/builtin.h"
#include "events/open.h"
#include "events/privilege.h"
#include "record/hook.h"
#include "record/recorder.h"

#define MEGABYTE (1024.0 * 1024.0)

enum {
	MOST_COMPRESSION = 22
};

enum key {
	KEY_OUTPUT,
	KEY_RAW,
	KEY_COUNT,
	KEY_FREQUENCY,
	KEY_DATA,
	KEY_PAGES,
	KEY_COMPRESS,
	KEY_STACKS,
	KEY_CALL_GRAPH,
	KEY_NO_BUFFERING,
	KEY_OVERWRITE,
	KEY_SWITCH_EVENTS,
	KEY_NO_BUILD_ID,
	KEY_NO_CACHE,
	KEY_ALL_BUILDS,
	KEY_HOOK,
	KEY_HOOK_TIMEOUT,
	KEY_ALWAYS_ON,
};

static const struct option_spec options[] = {
	CAPTURE_OPTIONS(0, 0, 0, 0),
	GRAPH_OPTIONS,
	{ KEY_OUTPUT, 'o', "output", "FILE", "Write to FILE, not perf.data; - is a pipe" },
	{ KEY_COUNT, 'c', "count", "N", "Sample every Nth hit" },
	{ KEY_FREQUENCY, 'F', "freq", "HZ",
	  "Take about HZ samples a second; max is the kernel's limit" },
	{ KEY_RAW, 'R', "raw-samples", NULL,
	  "Raw data for all events; tracepoints have it anyway" },
	{ KEY_DATA, 'd', "data", NULL, "Record data addresses, such as those of page faults" },
	{ KEY_STACKS, 'g', NULL, NULL, "Record call stacks by frame pointer" },
	{ KEY_CALL_GRAPH, 0, "call-graph", "fp|dwarf",
	  "Record call stacks, unwound this way; dwarf,BYTES copies other than 8192 bytes of stack" },
	{ KEY_SWITCH_EVENTS, 0, "switch-events", NULL, "Record context switches" },
	{ KEY_PAGES, 'm', "mmap-pages", "SIZE", "The buffer of each CPU: pages, or 16M" },
	{ KEY_COMPRESS, 'z', "compression-level", "LEVEL", "Compress with zstd, at level 1 to 22",
	  OPTION_VALUE_OPTIONAL | OPTION_VALUE_GLUED },
	{ KEY_NO_BUFFERING, 0, "no-buffering", NULL, "Write samples at once, for a live reader" },
	{ KEY_NO_BUFFERING, 0, "no-delay", NULL, "The same as --no-buffering", OPTION_HIDDEN },
	{ KEY_OVERWRITE, 0, "overwrite", NULL,
	  "Write only the newest samples, on SIGUSR2 and at exit" },
	{ KEY_NO_BUILD_ID, 'B', "no-buildid", NULL, "Do not list the build IDs of the files" },
	{ KEY_NO_CACHE, 'N', "no-buildid-cache", NULL,
	  "Do not keep the files in the build-id cache" },
	{ KEY_ALL_BUILDS, 0, "buildid-all", NULL, "List and keep all files, not only those hit" },
	{ KEY_HOOK, 0, "hook", "FILE",
	  "Run record_start and record_end of this C file or library" },
	{ KEY_HOOK_TIMEOUT, 0, "hook-timeout", "MS",
	  "Turn off a hook that takes longer (default: 5000)" },
	{ KEY_ALWAYS_ON, 'T', "timestamp", NULL, "Record times, as is always done", OPTION_HIDDEN },
	{ KEY_ALWAYS_ON, 0, "sample-cpu", NULL, "Record CPUs, as is always done", OPTION_HIDDEN },
	{ 0 },
};

struct settings {
	struct capture_options chosen;
	struct sampler_options sampler;
	struct recorder_options recorder;
	const char *hook_path;
	guint64 hook_timeout;
};

static bool take_frequency(struct sampler_options *sampler, const char *text, GError **error)
{
	guint64 most = (guint64)kernel_setting("perf_event_max_sample_rate", G_MAXINT);
	if (g_str_equal(text, "max"))
		sampler->frequency = most;
	else if (!option_number("-F", text, 1, G_MAXINT, &sampler->frequency, error))
		return false;
	if (sampler->frequency > most)
		message_warning("kernel.perf_event_max_sample_rate limits -F to %" PRIu64 ".",
				most);
	sampler->frequency = MIN(sampler->frequency, most);
	return true;
}

static bool take_option(struct settings *settings, const struct given_option *option,
			GError **error)
{
	struct sampler_options *sampler = &settings->sampler;
	struct recorder_options *recorder = &settings->recorder;
	guint64 level = 1;
	switch (option->key) {
	case KEY_OUTPUT:
		recorder->path = option->value;
		return true;
	case KEY_COUNT:
		return option_number("-c", option->value, 1, G_MAXINT64, &sampler->period, error);
	case KEY_FREQUENCY:
		return take_frequency(sampler, option->value, error);
	case KEY_PAGES:
		return sampling_take_ring_size(sampler, option->value, error);
	case KEY_STACKS:
		return sampler->call_graph || sampling_take_call_graph(sampler, "fp", error);
	case KEY_CALL_GRAPH:
		return sampling_take_call_graph(sampler, option->value, error);
	case KEY_COMPRESS:
		if (option->value &&
		    !option_number("-z", option->value, 0, MOST_COMPRESSION, &level, error))
			return false;
		recorder->compression = (int)level;
		return true;
	case KEY_RAW:
		return sampler->raw = true;
	case KEY_DATA:
		return sampler->data_address = true;
	case KEY_NO_BUFFERING:
		return sampler->live = true;
	case KEY_OVERWRITE:
		return sampler->overwrite = true;
	case KEY_SWITCH_EVENTS:
		return sampler->switch_events = true;
	case KEY_NO_BUILD_ID:
		return recorder->skip_build_ids = true;
	case KEY_NO_CACHE:
		return recorder->skip_cache = true;
	case KEY_ALL_BUILDS:
		return recorder->takes_all_builds = true;
	case KEY_HOOK:
		if (settings->hook_path)
			return error_set(error, ERROR_USAGE, "--hook can be given only once");
		settings->hook_path = option->value;
		return true;
	case KEY_HOOK_TIMEOUT:
		return option_number("--hook-timeout", option->value, 1, G_MAXINT,
				     &settings->hook_timeout, error);
	case KEY_ALWAYS_ON:
		return true;
	default:
		return capture_options_take(&settings->chosen, option, error);
	}
}

static bool take_options(struct settings *settings, const struct arguments *arguments,
			 GError **error)
{
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(settings,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return false;
	if (settings->hook_timeout && !settings->hook_path)
		return error_set(error, ERROR_USAGE, "--hook-timeout needs --hook");
	if (settings->sampler.period && settings->sampler.frequency)
		return error_set(error, ERROR_USAGE, "-c and -F cannot be combined");
	if (settings->sampler.overwrite && settings->sampler.live)
		return error_set(error, ERROR_USAGE,
				 "--overwrite and --no-buffering cannot be combined");

	struct capture *capture = &settings->chosen.capture;
	if (capture->graph_root && (settings->sampler.period || settings->sampler.frequency))
		return error_set(
			error, ERROR_USAGE,
			"-c and -F cannot be combined with --graph, whose trees need every hit");
	if (!capture->requests->len) {
		g_autoptr(owned_event) cycles = builtin_event_new("cycles");
		capture_options_add(&settings->chosen,
				    event_is_available(cycles) ? "cycles" : "cpu-clock", false);
	}
	/* Which files a copied stack runs through is known only once it is unwound. */
	settings->recorder.takes_all_builds |= settings->sampler.call_graph == CALL_GRAPH_DWARF;
	capture->target.spare_stdout = g_str_equal(settings->recorder.path, "-");
	return capture_options_check(&settings->chosen, error);
}

static void report_totals(const struct recorder_options *recorder,
			  const struct recorder_totals *totals)
{
	for (guint i = 0; i < totals->warnings->len; i++)
		message_warning("%s", (const char *)totals->warnings->pdata[i]);
	if (totals->throttled)
		message_warning("the kernel throttled sampling %" PRIu64
				" time%s, as it cost too much. "
				"Lower -F, or raise -c.",
				totals->throttled, text_plural(totals->throttled));
	g_autofree char *original =
		recorder->compression ? g_strdup_printf(", compressed from %.3f MB",
							(double)totals->record_bytes / MEGABYTE)
				      : g_strdup("");
	message_info("[ kp record: Captured and wrote %.3f MB %s (%" PRIu64 " sample%s%s) ]",
		     (double)totals->bytes / MEGABYTE, recorder->path, totals->samples,
		     text_plural(totals->samples), original);
}

static void report_hook(GError **problem)
{
	losses_warn("%s. It is turned off; the recording is unharmed.", (*problem)->message);
	g_clear_error(problem);
}

static int record(struct settings *settings, hook *hooks, GError **error)
{
	struct capture *capture = &settings->chosen.capture;
	g_autoptr(owned_session) session =
		session_new(capture->events, &capture->target, SESSION_SAMPLE, error);
	g_autoptr(owned_sampler) sampler =
		session ? sampler_new(session, &settings->sampler, error) : NULL;
	if (!sampler || !capture_attach(capture, session, error))
		return EXIT_FAILED;
	g_autoptr(GError) problem = NULL;
	if (hooks && !hook_call_start(hooks, &problem))
		report_hook(&problem);

	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct recorder_totals totals = { .warnings = warnings };
	bool is_whole =
		recorder_run(capture, session, sampler, &settings->recorder, &totals, error);
	struct capture_losses losses = capture_detach(capture);
	if (session->stopped) {
		totals.lost = losses_report(capture->events, totals.lost);
		losses_report_capture(capture, &losses,
				      !totals.lost && !settings->sampler.overwrite);
	}
	if (hooks && session->stopped &&
	    !hook_call_end(hooks, totals.samples, totals.lost, &problem))
		report_hook(&problem);
	if (!is_whole)
		return EXIT_FAILED;
	report_totals(&settings->recorder, &totals);
	return ending_of_command(session);
}

static int run(const struct arguments *arguments, GError **error)
{
	struct settings settings = { .recorder = { .path = "perf.data", .argv = arguments->argv } };
	struct capture *capture = &settings.chosen.capture;
	capture_options_init(&settings.chosen, CAPTURE_SAMPLES, arguments);
	bool is_ready = take_options(&settings, arguments, error) && capture_plan(capture, error);
	/* Before any probe or event exists, so that the hooks' process holds none of them. */
	struct hook_options hooking = { settings.hook_path, capture->user_filter,
					settings.recorder.path,
					settings.hook_timeout ? (unsigned)settings.hook_timeout
							      : HOOK_DEFAULT_TIMEOUT_MS };
	g_autoptr(hook) hooks = is_ready && hooking.path ? hook_new(&hooking, error) : NULL;
	capture->has_stacks = settings.sampler.call_graph != CALL_GRAPH_NONE;
	is_ready = is_ready && (hooks || !hooking.path) && capture_install(capture, error);
	return ending_of_capture(capture, is_ready ? record(&settings, hooks, error) : EXIT_FAILED,
				 error);
}

const struct command record_command = {
	.name = "record",
	.summary = "Record events into perf.data",
	.description =
		"Writes the hits of events and temporary probes to perf.data, which both kp and "
		"perf read. Lost samples and missed probes are counted and reported. The exit "
		"status is the workload's.",
	.usage = "[OPTIONS] [--] COMMAND...\n[OPTIONS] -a | -C LIST | -p PID | -t TID",
	.examples = "kp record -e sched:sched_switch -a -- sleep 1\n"
		    "kp record -g --probe 'vfs_read count' --filter 'count > 4096' -p 4242\n"
		    "kp record --exec ./server --probe 'handle:12 req->id' -- ./server\n"
		    "kp record -e probe:icmp_rcv -a --no-buffering -o - | kp script -i -",
	.options = options,
	.takes_workload = true,
	.run = run,
};
