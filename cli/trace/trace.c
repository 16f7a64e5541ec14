#include "base/error.h"
#include "cli/capture_options.h"
#include "cli/ending.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "cli/terminal.h"
#include "cli/trace/live.h"
#include "cli/trace/recorded.h"
#include "cli/trace/uses.h"

enum key {
	KEY_COUNT,
	KEY_JSON,
	KEY_OUTPUT,
	KEY_STACKS,
	KEY_CALL_GRAPH,
	KEY_INLINED,
	KEY_ERRNO,
	KEY_PAGES,
	KEY_INPUT,
	KEY_WATCH,
	KEY_PATH,
};

static const struct option_spec options[] = {
	CAPTURE_OPTIONS('x', 'm', 'd', OPTION_TAKES_WORDS | OPTION_HIDDEN),
	{ KEY_WATCH, 0, "watch", "VAR",
	  "Show each write to a global variable, or to a member of one" },
	{ KEY_PATH, 0, "path", "FUNCTION", "Show the lines that each call of a function ran" },
	{ KEY_COUNT, 'n', "count", "N", "Stop after N hits" },
	{ KEY_COUNT, 0, "max-events", "N", "The same as --count", OPTION_HIDDEN },
	GRAPH_OPTIONS,
	{ KEY_STACKS, 'g', NULL, NULL, "Show call stacks" },
	{ KEY_CALL_GRAPH, 0, "call-graph", "fp|dwarf",
	  "Show call stacks, unwound this way; dwarf,BYTES sets how much stack is copied" },
	{ KEY_INLINED, 0, "with-inlined", NULL, "Show call stacks, with their inlined calls" },
	{ KEY_ERRNO, 0, "errno", NULL, "Show errno names for a program's negative results" },
	{ KEY_JSON, 0, "json", NULL, "Print a line of JSON for each hit" },
	{ KEY_OUTPUT, 'o', "output", "FILE", "Print to FILE" },
	{ KEY_INPUT, 0, "input", "FILE",
	  "Show the hits of a recording instead; - is standard input" },
	{ KEY_PAGES, 0, "mmap-pages", "SIZE", "The buffer of each CPU: pages, or 16M" },
	{ 0 },
};

struct settings {
	struct capture_options chosen;
	struct sampler_options sampler;
	struct trace_options trace;
	const char *input; /* A recording, or NULL. */
	char *input_filter;
};

/* GROUP:EVENT, as -e takes it. No probe looks like that, but for a marker. */
static bool names_event(const char *word)
{
	return !g_str_has_prefix(word, "sdt_") &&
	       g_regex_match_simple("^[\\w*]+:[a-z_*][\\w*]*$", word,
				    G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool take_option(struct settings *settings, const struct given_option *option,
			GError **error)
{
	struct sampler_options *sampler = &settings->sampler;
	switch (option->key) {
	case KEY_COUNT:
		return option_number("-n", option->value, 1, G_MAXINT64, &settings->trace.max_hits,
				     error);
	case KEY_STACKS:
		return settings->trace.has_stacks = true;
	case KEY_INLINED:
		settings->trace.reading.stacks.inlined = INLINED_IN_ALL;
		return settings->trace.has_stacks = true;
	case KEY_CALL_GRAPH:
		return sampling_take_call_graph(sampler, option->value, error);
	case KEY_PAGES:
		return sampling_take_ring_size(sampler, option->value, error);
	case KEY_OUTPUT:
		settings->trace.path = g_str_equal(option->value, "-") ? NULL : option->value;
		return true;
	case KEY_JSON:
		return settings->trace.json = true;
	case KEY_ERRNO:
		return settings->chosen.capture.all_results = true;
	case KEY_INPUT:
		return true;
	case KEY_WATCH:
		capture_options_add(&settings->chosen, option->value, true)->use = USE_WATCH;
		return true;
	case KEY_PATH:
		capture_options_add(&settings->chosen, option->value, true)->use = USE_PATH;
		return true;
	case CAPTURE_PROBE:
		capture_options_add(&settings->chosen, option->value, !names_event(option->value));
		return true;
	default:
		return capture_options_take(&settings->chosen, option, error);
	}
}

/* Few programs keep frame pointers, and those skip the caller at a function's first instruction. */
static bool probes_programs(const struct capture_options *chosen)
{
	const struct capture *capture = &chosen->capture;
	bool found = chosen->kind == IMAGE_PROGRAM;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		found |= request->kind == IMAGE_PROGRAM || request->text[0] == '%' ||
			 strstr(request->text, "sdt_");
	}
	return found;
}

/* What was recorded is settled, so only the options about showing it apply. */
static bool take_option_of_input(struct settings *settings, const struct given_option *option,
				 GError **error)
{
	static const int allowed[] = { KEY_COUNT,	KEY_JSON,      KEY_OUTPUT,
				       KEY_STACKS,	KEY_INLINED,   KEY_INPUT,
				       CAPTURE_VMLINUX, CAPTURE_QUIET, CAPTURE_VERBOSE };
	for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
		if (option->key == allowed[i])
			return take_option(settings, option, error);
	if (option->key == CAPTURE_FILTER) {
		filter_narrow(&settings->input_filter, option->value);
		return true;
	}
	g_autofree char *forms = option->key == CAPTURE_PROBE
					 ? g_strdup("a probe")
					 : option_forms(option_find(options, option->key));
	error_set(error, ERROR_USAGE, "%s cannot be combined with --input", g_strstrip(forms));
	return error_hint(error, "To choose among recorded hits, use --filter.");
}

static bool take_options(struct settings *settings, const struct arguments *arguments,
			 GError **error)
{
	const struct given_option *given = (const void *)arguments->options->data;
	for (guint i = 0; i < arguments->options->len; i++)
		settings->input = given[i].key == KEY_INPUT ? given[i].value : settings->input;
	for (guint i = 0; i < arguments->options->len; i++)
		if (!(settings->input ? take_option_of_input : take_option)(settings, &given[i],
									    error))
			return false;
	settings->trace.is_filtered = settings->input_filter;
	settings->trace.width = settings->trace.path ? 0 : terminal_width();
	settings->trace.reading.symbols =
		(struct symbol_options){ settings->chosen.capture.search, .warn = message_warning };
	return !settings->input || !arguments->words->len ||
	       error_set(error, ERROR_USAGE, "a command cannot be combined with --input");
}

static int trace(struct settings *settings, GError **error)
{
	struct capture *capture = &settings->chosen.capture;
	struct sampler_options *sampler = &settings->sampler;
	if (!capture->requests->len) {
		error_set(error, ERROR_USAGE, "there is nothing to trace");
		error_hint(error,
			   "Give a probe, or an event with -e: kp trace 'vfs_read count' -- ls");
		return EXIT_FAILED;
	}
	settings->trace.has_stacks |= sampler->call_graph != CALL_GRAPH_NONE;
	capture->target.spare_stdout = settings->trace.json && !settings->trace.path;
	capture->prints_trees = capture->graph_root;
	capture->has_stacks = settings->trace.has_stacks;
	capture->words_are_probes = true;
	bool is_ready = capture_options_check(&settings->chosen, error) &&
			uses_prepare(capture, &settings->trace, error) &&
			capture_plan(capture, error) && capture_install(capture, error);
	if (settings->trace.has_stacks && !sampler->call_graph)
		sampling_take_call_graph(sampler,
					 probes_programs(&settings->chosen) ? "dwarf" : "fp", NULL);
	sampler->skip_maps = !settings->trace.has_stacks && !settings->trace.has_writers &&
			     !capture_names_functions(capture);
	return is_ready ? trace_live(capture, sampler, &settings->trace, error) : EXIT_FAILED;
}

static int run(const struct arguments *arguments, GError **error)
{
	struct settings settings = {
		.sampler.live = true, .trace.reading.stacks = { STACK_DEPTH_MOST, INLINED_IN_NONE }
	};
	capture_options_init(&settings.chosen, CAPTURE_SAMPLES, arguments);
	int status = EXIT_FAILED;
	if (take_options(&settings, arguments, error))
		status = settings.input ? trace_recorded(settings.input, settings.input_filter,
							 &settings.trace, error)
					: trace(&settings, error);
	g_free(settings.input_filter);
	paths_free(settings.trace.followed);
	return ending_of_capture(&settings.chosen.capture, status, error);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Show the hits of probes and events as they happen",
	.description =
		"Adds temporary probes, prints their hits in time order as they happen, and "
		"removes the probes when it ends. Probes are written as for kp probe. A return "
		"shows the call's arguments, its result and its duration on one line.",
	.usage = "[OPTIONS] [-x PATH | -m MODULE] PROBE... -- COMMAND...\n"
		 "[OPTIONS] [-x PATH | -m MODULE] PROBE... [-a | -C LIST | -p PID | -t TID]\n"
		 "[OPTIONS] [-x PATH | -m MODULE] --watch VAR | --path FUNCTION [TARGET]\n"
		 "[OPTIONS] [-x PATH | -m MODULE] --graph ROOT [PROBE...] [TARGET]\n"
		 "[OPTIONS] --input FILE",
	.examples =
		"kp trace 'do_sys_openat2%return filename:ustring $retval' --filter 'ret < 0' -- ./app\n"
		"kp trace -x ./server 'handle:12 req->id' -p 4242\n"
		"kp trace 'vfs_fsync%return $retval' --filter 'duration > 10ms' -g -d 60\n"
		"kp trace -x ./server --watch config.port -g -p 4242\n"
		"kp trace -x ./server --graph handle 'db_*' -p 4242\n"
		"kp trace --path do_mkdirat --filter 'ret < 0' -- mkdir /tmp\n"
		"kp trace -e sched:sched_process_exec -n 10 --json",
	.options = options,
	.run = run,
};
