#include "base/error.h"
#include "cli/capture_bpf.h"
#include "cli/message.h"
#include "cli/sampling.h"
#include "cli/trace_run.h"

enum key {
	KEY_COUNT,
	KEY_JSON,
	KEY_OUTPUT,
	KEY_STACKS,
	KEY_CALL_GRAPH,
	KEY_INLINED,
	KEY_ERRNO,
	KEY_PAGES,
};

static const struct option_spec options[] = {
	CAPTURE_OPTIONS('x', 'm', 'd', OPTION_TAKES_WORDS | OPTION_HIDDEN),
	{ KEY_COUNT, 'n', "count", "N", "Stop after N hits" },
	{ KEY_COUNT, 0, "max-events", "N", "The same", OPTION_HIDDEN },
	{ KEY_STACKS, 'g', NULL, NULL, "Show call stacks" },
	{ KEY_CALL_GRAPH, 0, "call-graph", "MODE", "Show call stacks: fp, dwarf or dwarf,BYTES" },
	{ KEY_INLINED, 0, "with-inlined", NULL, "Show call stacks, with their inlined calls" },
	{ KEY_ERRNO, 0, "errno", NULL, "Name a program's negative results as errors too" },
	{ KEY_JSON, 0, "json", NULL, "Print a line of JSON for each hit" },
	{ KEY_OUTPUT, 'o', "output", "FILE", "Print to FILE" },
	{ KEY_PAGES, 0, "mmap-pages", "SIZE", "The buffer of each CPU: pages, or 16M" },
	{ 0 },
};

struct settings {
	struct capture capture;
	struct sampler_options sampler;
	struct trace_options trace;
	bool all_results;
	bool wants_stacks;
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
		return option_number("-n", option->value, 1, G_MAXINT64, &settings->trace.most_hits,
				     error);
	case KEY_STACKS:
		return settings->wants_stacks = true;
	case KEY_INLINED:
		return settings->wants_stacks = settings->trace.with_inlined = true;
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
		return settings->all_results = true;
	case CAPTURE_PROBE:
		capture_add_request(&settings->capture, option->value, !names_event(option->value));
		return true;
	default:
		return capture_take_option(&settings->capture, option, error);
	}
}

/* Few programs keep frame pointers, and those skip the caller at a function's first instruction. */
static bool probes_programs(const struct capture *capture)
{
	bool found = capture->kind == IMAGE_PROGRAM;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		found |= request->kind == IMAGE_PROGRAM || request->text[0] == '%' ||
			 strstr(request->text, "sdt_");
	}
	return found;
}

static bool take_options(struct settings *settings, const struct arguments *arguments,
			 GError **error)
{
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(settings,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return false;
	struct capture *capture = &settings->capture;
	if (!capture->requests->len) {
		error_set(error, ERROR_USAGE, "there is nothing to trace");
		return error_hint(
			error,
			"Give a probe, or an event with -e: kp trace 'vfs_read count' -- ls");
	}
	capture->traces = true;
	if (settings->wants_stacks && !settings->sampler.call_graph)
		sampling_take_call_graph(&settings->sampler,
					 probes_programs(capture) ? "dwarf" : "fp", NULL);
	capture->target.spare_stdout = settings->trace.json && !settings->trace.path;
	settings->trace.has_stacks = settings->sampler.call_graph != CALL_GRAPH_NONE;
	settings->trace.symbols =
		(struct symbol_options){ capture->search, .warn = message_warning };
	settings->sampler.skip_maps = !settings->trace.has_stacks;
	return true;
}

static bool add_request(traced_reader *reader, const struct capture_request *request,
			GError **error)
{
	struct traced_probe probe = { request->spec, request->opened, request->plan,
				      request->events, request->filter };
	if (request->is_probe)
		return traced_reader_add_probe(reader, &probe, error);
	for (guint i = 0; i < request->events->len; i++) {
		struct event *event = request->events->pdata[i];
		/* Every fault or switch is a hit, where kp record would take a sample of them. */
		if (event->attr.type == PERF_TYPE_SOFTWARE && !event_is_clock(event) &&
		    !event->attr.sample_period)
			event->attr.sample_period = 1;
		if (!traced_reader_add_event(reader, event, error))
			return false;
	}
	return true;
}

static int trace(struct settings *settings, GError **error)
{
	struct capture *capture = &settings->capture;
	g_autoptr(traced_reader) reader = traced_reader_new(settings->all_results);
	for (guint i = 0; i < capture->requests->len; i++)
		if (!add_request(reader, capture->requests->pdata[i], error))
			return EXIT_FAILED;
	g_autoptr(owned_session) session =
		session_new(capture->events, &capture->target, SESSION_SAMPLE, error);
	g_autoptr(owned_sampler) sampler =
		session ? sampler_new(session, &settings->sampler, error) : NULL;
	if (!sampler || !capture_attach_filter(capture, session, error) ||
	    !trace_run(session, sampler, reader, &settings->trace, error))
		return EXIT_FAILED;
	return capture_finish_command(session);
}

static int run(const struct arguments *arguments, GError **error)
{
	struct settings settings = { .sampler.live = true };
	struct capture *capture = &settings.capture;
	capture_init(capture, arguments);
	bool is_ready = take_options(&settings, arguments, error) && capture_plan(capture, error) &&
			capture_install(capture, error);
	return capture_end(capture, is_ready ? trace(&settings, error) : EXIT_FAILED, error);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Show the hits of probes and events as they happen",
	.description =
		"Adds temporary probes, prints their hits in time order as they happen, and "
		"removes the probes when it ends. Probes are written as for kp probe. A return "
		"shows the call's arguments, its result and its duration on one line.",
	.usage = "[OPTIONS] [-x PATH | -m MODULE] SPEC... -- COMMAND...\n"
		 "[OPTIONS] [-x PATH | -m MODULE] SPEC... [-a | -C LIST | -p PID | -t TID]",
	.examples =
		"kp trace 'do_sys_openat2%return filename:ustring $retval' --filter 'ret < 0' -- ./app\n"
		"kp trace -x ./server 'handle:12 req->id' -p 4242\n"
		"kp trace 'vfs_fsync%return $retval' --filter 'duration > 10ms' -g -d 60\n"
		"kp trace -e sched:sched_process_exec -n 10 --json",
	.options = options,
	.run = run,
};
