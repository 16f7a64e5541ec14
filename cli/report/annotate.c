#include "base/error.h"
#include "cli/message.h"
#include "cli/reading.h"
#include "cli/report/json.h"
#include "report/annotation.h"

enum key {
	KEY_SYMBOL = 1,
	KEY_SOURCE,
	KEY_NO_SOURCE,
	KEY_PERCENT_LIMIT,
	KEY_JSON,
	KEY_ALWAYS_ON,
};

static const struct option_spec options[] = {
	{ KEY_SYMBOL, 's', "symbol", "NAME", "The function to show (default: all that were hit)" },
	{ KEY_NO_SOURCE, 0, "no-source", NULL, "Show only the instructions" },
	{ KEY_SOURCE, 0, "source", NULL, "Undo --no-source", OPTION_HIDDEN },
	{ KEY_PERCENT_LIMIT, 0, "percent-limit", "PERCENT", "Leave out functions below this" },
	{ KEY_JSON, 0, "json", NULL, "Print JSON" },
	{ KEY_ALWAYS_ON, 0, "stdio", NULL, "Print text, as is always done" },
	{ KEY_ALWAYS_ON, 'l', "print-line", NULL, "List the lines hit, as is always done",
	  OPTION_HIDDEN },
	{ KEY_ALWAYS_ON, 'n', "show-nr-samples", NULL, "Count hits, as is always done",
	  OPTION_HIDDEN },
	READING_FILTER_OPTION,
	READING_OPTIONS,
	{ 0 },
};

struct settings {
	const char *symbol;
	double least_percent;
	bool no_source, json;
};

static bool take_options(struct settings *chosen, struct reading *input,
			 const struct arguments *arguments, GError **error)
{
	for (guint i = 0; i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		if (option->key >= READING_INPUT && !reading_take(input, option, error))
			return false;
		if (option->key == KEY_PERCENT_LIMIT &&
		    !reading_parse_percent(option->value, &chosen->least_percent, error))
			return false;
		if (option->key == KEY_SYMBOL)
			chosen->symbol = option->value;
		if (option->key == KEY_SOURCE || option->key == KEY_NO_SOURCE)
			chosen->no_source = option->key == KEY_NO_SOURCE;
		chosen->json |= option->key == KEY_JSON;
	}
	if (arguments->words->len + !!chosen->symbol > 1)
		return error_set(error, ERROR_USAGE, "name one function, or several with -S A,B");
	if (arguments->words->len)
		chosen->symbol = arguments->words->pdata[0];
	return !chosen->json || reading_forbid_header(input, "JSON", error);
}

static void set_position(json_object *object, const struct annotated_line *line)
{
	json_set_text(object, "file", line->position.path);
	json_set_number(object, "line", line->position.line);
}

static void set_annotation(json_object *object, const struct annotation *function, bool with_source)
{
	json_set_text(object, "event", function->event->name);
	json_set_text(object, "symbol", function->function->name);
	json_set_text(object, "dso", function->function->binary->path);
	json_set_weight(object, function->weight);
	json_object *lines = json_set_array(object, "lines");
	for (guint i = 0; with_source && i < function->lines->len; i++) {
		const struct annotated_line *line = function->lines->pdata[i];
		json_object *entry = json_append_object(lines);
		set_position(entry, line);
		json_set_text(entry, "text", line->text);
		json_set_weight(entry, line->weight);
	}
	json_object *instructions = json_set_array(object, "instructions");
	for (guint i = 0; i < function->instructions->len; i++) {
		const struct annotated_instruction *instruction =
			&g_array_index(function->instructions, struct annotated_instruction, i);
		json_object *entry = json_append_object(instructions);
		json_set_address(entry, "address", instruction->decoded.address);
		json_set_text(entry, "mnemonic", instruction->decoded.mnemonic);
		json_set_text(entry, "operands", instruction->decoded.operands);
		json_set_text(entry, "refers_to", instruction->note);
		if (with_source && instruction->line)
			set_position(entry, instruction->line);
		json_set_weight(entry, instruction->weight);
	}
}

/* Of all functions, those without code are passed over, with one warning for each file. */
static bool show(const struct settings *chosen, const GPtrArray *functions, GError **error)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *list = json_set_array(document, "functions");
	g_autoptr(GHashTable) refused = g_hash_table_new(NULL, NULL);
	g_autoptr(GError) first = NULL;
	guint shown = 0;
	for (guint i = 0; i < functions->len; i++) {
		struct annotation *function = functions->pdata[i];
		g_autoptr(GString) text = g_string_new(NULL);
		g_autoptr(GError) cause = NULL;
		if (percent_of(function->weight.period, function->event_period) <
		    chosen->least_percent)
			continue;
		if (!annotation_decode(function, &cause)) {
			if (functions->len > 1 &&
			    g_hash_table_add(refused, function->function->binary))
				message_warning("%.*s", (int)strcspn(cause->message, "\n"),
						cause->message);
			if (!first)
				first = g_steal_pointer(&cause);
			continue;
		}
		shown++;
		if (chosen->json)
			set_annotation(json_append_object(list), function, !chosen->no_source);
		else
			annotation_print(function, !chosen->no_source, text);
		fputs(text->str, stdout);
	}
	if (!shown && first)
		g_propagate_error(error, g_steal_pointer(&first));
	else if (!shown)
		error_set(error, ERROR_NOT_FOUND, "no %s",
			  functions->len ? "function reaches the limit"
					 : "sample fell in a known function");
	else if (chosen->json)
		json_print(document);
	return shown;
}

static int run(const struct arguments *arguments, GError **error)
{
	g_auto(reading) input = reading_defaults();
	struct settings chosen = { 0 };
	if (!take_options(&chosen, &input, arguments, error) || !reading_open(&input, -1, error))
		return EXIT_FAILED;
	reading_warn_of_unused(&input, arguments, options);
	reading_start_output(&input, true);
	if (!input.header_only) {
		g_autoptr(GPtrArray) functions =
			annotations_collect(input.source, chosen.symbol, error);
		if (!functions || !show(&chosen, functions, error))
			return reading_fail(&input);
	}
	return reading_finish(&input, error);
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's hits by source line and instruction",
	.description = "Reads a recording by kp or perf and shows where in a function its samples "
		       "fell, beside the source and the instructions.",
	.usage = "[OPTIONS] [FUNCTION]",
	.examples = "kp annotate parse_request\n"
		    "kp annotate --cpu 0-3 -k vmlinux tcp_sendmsg_locked\n"
		    "kp annotate --percent-limit 5",
	.options = options,
	.run = run,
};
