#include "cli/question.h"

#include <string.h>

#include "base/error.h"
#include "bpf/tallies.h"

#define RESULT_NAME "ret"
#define EVENT_PATTERN "^[\\w*?-]+:[A-Za-z_*?][\\w*?]*$"

void question_init(struct question *question)
{
	*question = (struct question){ .keys = g_ptr_array_new_null_terminated(0, NULL, TRUE),
				       .timings = g_array_new(FALSE, FALSE, sizeof(struct timing)),
				       .texts = g_string_chunk_new(BUFSIZ) };
}

void question_clear(struct question *question)
{
	g_ptr_array_unref(question->keys);
	g_array_unref(question->timings);
	g_string_chunk_free(question->texts);
}

bool question_is_asked(const struct question *question)
{
	return question->keys->len || question->hist || question->sum || question->timings->len;
}

static bool take_keys(struct question *question, const char *list, GError **error)
{
	g_auto(GStrv) names = g_strsplit(*list ? list : ",", ",", -1);
	for (char **name = names; *name; name++) {
		if (!*g_strstrip(*name))
			return error_set(error, ERROR_USAGE, "--by '%s' has an empty key", list);
		if (g_ptr_array_find_with_equal_func(question->keys, *name, g_str_equal, NULL))
			return error_set(error, ERROR_USAGE, "--by has the key '%s' twice", *name);
		if (question->keys->len == KEY_FIELDS_MOST)
			return error_set(error, ERROR_USAGE, "--by takes at most %d keys",
					 KEY_FIELDS_MOST);
		g_ptr_array_add(question->keys, g_string_chunk_insert(question->texts, *name));
	}
	return true;
}

/* Outside quotes, and outside the brackets of a C++ or Rust name. */
static const char *find_comma(const char *text)
{
	int depth = 0;
	for (bool is_quoted = false; *text; text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted && strchr("(<[", *text))
			depth++;
		else if (!is_quoted && depth && strchr(")>]", *text))
			depth--;
		else if (!is_quoted && !depth && *text == ',')
			return text;
	}
	return NULL;
}

/* GROUP:EVENT is an event or a marker, as for -e; a probe has a number after its colon. */
static struct capture_request *add_end_of_pair(struct question *question, struct capture *capture,
					       const char *text, gssize length)
{
	char *own = g_strstrip(g_string_chunk_insert_len(question->texts, text, length));
	bool is_event =
		!g_str_has_prefix(own, "sdt_") && g_regex_match_simple(EVENT_PATTERN, own, 0, 0);
	return capture_add_request(capture, own, !is_event);
}

static bool take_latency(struct question *question, struct capture *capture, const char *text,
			 GError **error)
{
	const char *comma = find_comma(text);
	if (comma && find_comma(comma + 1))
		return error_set(error, ERROR_USAGE,
				 "--latency takes a function or two probes, not '%s'", text);
	struct timing timing = { comma ? add_end_of_pair(question, capture, text, comma - text)
				       : capture_add_request(capture, text, true) };
	if (comma)
		timing.end = add_end_of_pair(question, capture, comma + 1, -1);
	g_array_append_val(question->timings, timing);
	return true;
}

static bool take_once(const char **name, const char *option, const char *value, GError **error)
{
	if (*name)
		return error_set(error, ERROR_USAGE, "%s takes one argument", option);
	*name = value;
	return true;
}

bool question_take_option(struct question *question, struct capture *capture,
			  const struct given_option *option, GError **error)
{
	guint64 most;
	switch ((enum question_key)option->key) {
	case QUESTION_BY:
		return take_keys(question, option->value, error);
	case QUESTION_HIST:
		return take_once(&question->hist, "--hist", option->value, error);
	case QUESTION_SUM:
		return take_once(&question->sum, "--sum", option->value, error);
	case QUESTION_LATENCY:
		return take_latency(question, capture, option->value, error);
	case QUESTION_MOST_KEYS:
		if (!option_number("--max-keys", option->value, 1, TALLIES_LARGEST_MOST, &most,
				   error))
			return false;
		question->most_keys = (unsigned)most;
	}
	return true;
}

static bool lacks_result(const struct question *question, const probe_spec *spec)
{
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind == ARGUMENT_RETVAL ||
		    !g_strcmp0(spec->arguments[i].name, RESULT_NAME))
			return false;
	return !g_strcmp0(question->sum, RESULT_NAME) ||
	       g_ptr_array_find_with_equal_func(question->keys, RESULT_NAME, g_str_equal, NULL);
}

/* A return probe, for which the plan adds the entry. */
static bool time_function(struct question *question, struct capture_request *request,
			  GError **error)
{
	/* It may name $retval, which only a return probe can. */
	size_t point_length = strcspn(request->text, " \t");
	g_autoptr(GString) text = g_string_new(request->text);
	g_autoptr(probe_spec) spec = probe_spec_parse(text->str, NULL);
	if (!spec && strstr(text->str, "$retval") && !strstr(text->str, "%return"))
		g_string_insert(text, (gssize)point_length, "%return");
	spec = spec ? spec : probe_spec_parse(text->str, error);
	if (!spec)
		return false;
	enum point_position position = spec->point.position;
	if (spec->point.kind == POINT_MARKER ||
	    (position != POSITION_ENTRY && position != POSITION_RETURN)) {
		error_set(error, ERROR_USAGE, "'%s' is no function, so it has no return to time",
			  request->text);
		return error_hint(error, "Name where the time ends too: --latency 'BEGIN,END'");
	}
	spec->point.position = POSITION_RETURN;
	g_autofree char *formatted = probe_spec_format(spec);
	g_autofree char *whole = g_strconcat(
		formatted, lacks_result(question, spec) ? " " RESULT_NAME "=$retval" : "", NULL);
	request->text = g_string_chunk_insert(question->texts, whole);
	return true;
}

static bool check_requests(const struct question *question, const struct capture *capture,
			   GError **error)
{
	guint timed = 0;
	for (guint i = 0; i < question->timings->len; i++)
		timed += g_array_index(question->timings, struct timing, i).end ? 2 : 1;
	if (timed && timed < capture->requests->len) {
		error_set(error, ERROR_USAGE, "--latency cannot be combined with -e or --probe");
		return error_hint(
			error, "It takes arguments itself: --latency 'vfs_read count' --by count");
	}
	if (!capture->requests->len) {
		error_set(error, ERROR_USAGE, "--by, --hist and --sum need a probe");
		return error_hint(error,
				  "For example: kp stat --probe 'vfs_read count' --hist count");
	}
	for (guint i = 0; i < capture->requests->len; i++) {
		if (((const struct capture_request *)capture->requests->pdata[i])->filter) {
			error_set(error, ERROR_USAGE,
				  "the kernel applies --filter only after BPF has counted a hit");
			return error_hint(
				error,
				"Leave it out: use --bpf-filter, or tell the values apart with --by.");
		}
	}
	return true;
}

/* Whether it is a return probe that may read something at the entry. */
static bool looks_back(const struct capture_request *request)
{
	g_autoptr(probe_spec) spec =
		request->is_probe ? probe_spec_parse(request->text, NULL) : NULL;
	if (!spec || spec->point.position != POSITION_RETURN)
		return false;
	for (unsigned i = 0; i < spec->argument_count; i++) {
		const struct probe_argument *argument = &spec->arguments[i];
		if (argument->kind == ARGUMENT_RAW ? strstr(argument->base, "$arg") != NULL
						   : argument->kind != ARGUMENT_RETVAL)
			return true;
	}
	return false;
}

bool question_check(struct question *question, struct capture *capture, GError **error)
{
	if (question->hist && question->timings->len)
		return error_set(error, ERROR_USAGE, "--hist and --latency cannot be combined");
	if (!check_requests(question, capture, error))
		return false;
	for (guint i = 0; i < question->timings->len; i++) {
		const struct timing *timing = &g_array_index(question->timings, struct timing, i);
		if (!timing->end && !time_function(question, timing->begin, error))
			return false;
		capture->plan_options.raw_at_entry |= !timing->end;
	}
	capture->plan_options.entries = capture->plan_options.raw_at_entry;
	for (guint i = 0; i < capture->requests->len; i++)
		capture->plan_options.entries |= looks_back(capture->requests->pdata[i]);
	capture->aggregates = true;
	capture->plan_options.computed = true;
	capture->plan_options.strings = true;
	capture->plan_options.result_name = RESULT_NAME;
	return true;
}
