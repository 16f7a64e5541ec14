#include "base/error.h"
#include "cli/stat/options.h"
#include "stat/replay.h"

enum key {
	KEY_INPUT
};

static const struct option_spec options[] = {
	{ KEY_INPUT, 'i', "input", "FILE", "Read FILE, not perf.data; - is a pipe" },
	STAT_LAYOUT_OPTIONS,
	STAT_FILE_OPTIONS,
	{ 0 },
};

struct report {
	recording *input;
	struct stat_config config;
	bool per_cpu;
	struct stat_printer printer;
};

static bool print_round(void *context, const struct counts *counts, GError **error)
{
	struct report *report = context;
	if (report->per_cpu && g_array_index(counts->cpus, int, 0) < 0)
		return error_set(error, ERROR_USAGE,
				 "-A needs counts that were recorded with -a or -C");
	report->config.per_cpu |= report->per_cpu;
	return stat_printer_add(&report->printer, counts, error);
}

static char *describe_recording(const recording *input)
{
	const GPtrArray *words = recording_info(input)->command_line;
	if (!words || !words->len)
		return g_strdup_printf("'%s'", recording_name(input));
	GString *title = g_string_new(NULL);
	for (guint i = 0; i < words->len; i++)
		g_string_append_printf(title, "%c%s", i ? ' ' : '\'',
				       (const char *)words->pdata[i]);
	return g_string_free(g_string_append_c(title, '\''), FALSE);
}

/* What could be read is printed, even if the rest is damaged. */
static bool print_recording(struct report *report, GError **error)
{
	bool is_whole = stat_replay(report->input, &report->config, print_round, report, error);
	g_autofree char *title = describe_recording(report->input);
	report->printer.title = title;
	return stat_printer_finish(&report->printer, is_whole ? error : NULL) && is_whole;
}

static int run(const struct arguments *arguments, GError **error)
{
	const char *path = "perf.data";
	struct stat_output output = { 0 };
	for (guint i = 0; i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		if (option->key == KEY_INPUT)
			path = option->value;
		else if (!stat_output_take_option(&output, option, error))
			return EXIT_USAGE;
	}
	if (arguments->words->len) {
		error_set(error, ERROR_USAGE, "'%s' is not an option",
			  (const char *)arguments->words->pdata[0]);
		error_hint(error, "Name the recording with -i.");
		return EXIT_USAGE;
	}

	g_autoptr(recording) input = recording_open(path, error);
	FILE *out = input ? stat_output_open(&output, error) : NULL;
	if (!out)
		return EXIT_FAILED;
	struct report report = { input, .per_cpu = output.per_cpu,
				 .printer = { out, &output.style, &report.config } };
	bool is_whole = print_recording(&report, error);
	stat_printer_clear(&report.printer);
	fclose(out);
	return is_whole ? EXIT_OK : EXIT_FAILED;
}

const struct command stat_report_command = {
	.name = "stat report",
	.summary = "Print the counts that stat record kept",
	.usage = "[OPTIONS]",
	.examples = "kp stat report\nkp stat report -i counts.data -A --json",
	.options = options,
	.run = run,
};
