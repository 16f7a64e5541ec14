#include "cli/stat/aggregate_hint.h"

#include <string.h>

#include "base/error.h"
#include "capture/request.h"

#define PLAIN_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.,/:=@%"

static void append_words(GString *command, const char *option, const char *value)
{
	if (option)
		g_string_append_printf(command, " %s", option);
	if (!value)
		return;
	g_autofree char *quoted = g_shell_quote(value);
	bool is_plain = *value && !value[strspn(value, PLAIN_BYTES)];
	g_string_append_printf(command, " %s", is_plain ? value : quoted);
}

static void append_image(GString *command, enum image_kind kind, const char *path)
{
	if (path)
		append_words(command, kind == IMAGE_MODULE ? "--module" : "--exec", path);
}

static void append_request(GString *command, const struct capture_request *request,
			   const char *text)
{
	append_image(command, request->kind, request->image);
	append_words(command, request->is_probe ? "--probe" : "-e", text);
	if (request->filter)
		append_words(command, "--filter", request->filter);
}

static void append_function(GString *record, GString *report, const struct capture_request *request)
{
	g_autoptr(probe_spec) spec = capture_request_parse(request, NULL);
	g_autofree char *text = probe_spec_format(spec);
	append_request(record, request, text);
	append_words(report, strstr(report->str, "--latency") ? NULL : "--latency", NULL);
}

/* Returns the name of its event, and gives a probe the name @role. */
static char *append_end_of_pair(GString *record, const struct capture_request *request,
				const char *role)
{
	g_autoptr(probe_spec) spec =
		request->is_probe ? probe_spec_parse(request->text, NULL) : NULL;
	if (!spec) {
		append_request(record, request, request->text);
		return g_strdup(request->text);
	}
	g_free(spec->group);
	g_free(spec->event);
	spec->group = g_strdup("timed");
	spec->event = g_strdup(role);
	g_autofree char *text = probe_spec_format(spec);
	append_request(record, request, text);
	return g_strconcat("timed:", role,
			   spec->point.position == POSITION_RETURN ? "__return" : "", NULL);
}

static void append_pair(GString *record, GString *report, const GPtrArray *requests, guint index)
{
	g_autofree char *first = g_strdup_printf("begin%u", index / 2 + 1);
	g_autofree char *second = g_strdup_printf("end%u", index / 2 + 1);
	g_autofree char *begin = append_end_of_pair(record, requests->pdata[index], first);
	g_autofree char *end = append_end_of_pair(record, requests->pdata[index + 1], second);
	g_autofree char *pair = g_strconcat(begin, ",", end, NULL);
	append_words(report, "--latency", pair);
}

/* A recording knows an argument only by its name, which for a member is the last word. */
static const char *recorded_name(const char *name)
{
	const char *last = name + strlen(name);
	while (last > name && (g_ascii_isalnum(last[-1]) || last[-1] == '_'))
		last--;
	return *last ? last : name;
}

static void append_keys(GString *record, GString *report, const struct aggregate_options *asked)
{
	g_autoptr(GString) keys = g_string_new(NULL);
	bool has_stack = false;
	for (guint i = 0; i < asked->keys->len; i++) {
		const char *key = asked->keys->pdata[i];
		if (g_str_equal(key, "stack") || g_str_equal(key, "ustack"))
			has_stack = true;
		else
			g_string_append_printf(keys, "%s%s", keys->len ? "," : "",
					       recorded_name(key));
	}
	const char *spread = asked->hist ? asked->hist : asked->sum;
	if (spread)
		append_words(report, "--hist", recorded_name(spread));
	else if (!asked->has_latency)
		append_words(report, has_stack ? "-n --no-children" : "-n", NULL);
	if (keys->len)
		append_words(report, "-s", keys->str);
	if (has_stack)
		append_words(record, "-g", NULL);
}

static void append_target(GString *command, const struct arguments *arguments)
{
	static const struct option_spec known[] = { CAPTURE_OPTIONS(0, 0, 0, 0), { 0 } };
	for (guint i = 0; i < arguments->options->len; i++) {
		const struct given_option *option =
			&g_array_index(arguments->options, struct given_option, i);
		const struct option_spec *spec = known;
		while (spec->help && spec->key != option->key)
			spec++;
		if (!spec->help || option->key < CAPTURE_VMLINUX || option->key > CAPTURE_DURATION)
			continue;
		g_autofree char *name = spec->letter ? g_strdup_printf("-%c", spec->letter)
						     : g_strconcat("--", spec->name, NULL);
		append_words(command, name, spec->value ? option->value : NULL);
	}
	for (guint i = 0; i < arguments->words->len; i++)
		append_words(command, i ? NULL : "--", arguments->words->pdata[i]);
}

void aggregate_hint_recording(const struct aggregate_options *asked, struct capture *capture,
			      const struct arguments *arguments, GError **error)
{
	g_autoptr(GString) record = g_string_new("kp record");
	g_autoptr(GString) report = g_string_new("kp report");
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		g_autoptr(GError) problem = NULL;
		if (request->is_probe && !capture_check_without_bpf(capture, request, &problem)) {
			error_hint(error, "kp record cannot take its place: %.*s.",
				   (int)strcspn(problem->message, "\n"), problem->message);
			return;
		}
		if (request->timing == TIMING_FUNCTION)
			append_function(record, report, request);
		else if (request->timing == TIMING_BEGIN)
			append_pair(record, report, capture->requests, i);
		else if (request->timing == TIMING_NONE)
			append_request(record, request, request->text);
	}
	append_keys(record, report, asked);
	append_target(record, arguments);
	error_hint(error, "Without BPF, these answer the same question:");
	error_hint(error, "  %s", record->str);
	error_hint(error, "  %s", report->str);
	if (capture->user_filter_path)
		error_hint(error, "Add a --filter in place of the BPF filter.");
}
