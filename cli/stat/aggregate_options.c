#include "cli/stat/aggregate_options.h"

#include <string.h>

#include "base/error.h"
#include "capture/request.h"

#define EVENT_PATTERN "^[\\w*?-]+:[A-Za-z_*?][\\w*?]*$"

void aggregate_options_init(struct aggregate_options *asked)
{
	*asked = (struct aggregate_options){ .keys = g_ptr_array_new(),
					     .names = g_ptr_array_new(),
					     .texts = g_string_chunk_new(BUFSIZ) };
}

void aggregate_options_clear(struct aggregate_options *asked)
{
	g_ptr_array_unref(asked->keys);
	g_ptr_array_unref(asked->names);
	g_string_chunk_free(asked->texts);
}

bool aggregate_options_are_given(const struct aggregate_options *asked)
{
	return asked->keys->len || asked->hist || asked->sum || asked->has_latency;
}

static bool take_keys(struct aggregate_options *asked, const char *list, GError **error)
{
	g_auto(GStrv) names = g_strsplit(*list ? list : ",", ",", -1);
	for (char **name = names; *name; name++) {
		if (!*g_strstrip(*name))
			return error_set(error, ERROR_USAGE, "--by '%s' has an empty key", list);
		if (g_ptr_array_find_with_equal_func(asked->keys, *name, g_str_equal, NULL))
			return error_set(error, ERROR_USAGE, "--by has the key '%s' twice", *name);
		if (asked->keys->len == MAX_KEYS)
			return error_set(error, ERROR_USAGE, "--by takes at most %d keys",
					 MAX_KEYS);
		g_ptr_array_add(asked->keys, g_string_chunk_insert(asked->texts, *name));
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
static struct capture_request *add_end_of_pair(struct aggregate_options *asked,
					       struct capture_options *chosen, const char *text,
					       gssize length)
{
	char *own = g_strstrip(g_string_chunk_insert_len(asked->texts, text, length));
	bool is_event =
		!g_str_has_prefix(own, "sdt_") && g_regex_match_simple(EVENT_PATTERN, own, 0, 0);
	return capture_options_add(chosen, own, !is_event);
}

static bool take_latency(struct aggregate_options *asked, struct capture_options *chosen,
			 const char *text, GError **error)
{
	const char *comma = find_comma(text);
	if (comma && find_comma(comma + 1))
		return error_set(error, ERROR_USAGE,
				 "--latency takes a function or two probes, not '%s'", text);
	asked->has_latency = true;
	if (!comma) {
		capture_options_add(chosen, text, true)->timing = TIMING_FUNCTION;
		return true;
	}
	add_end_of_pair(asked, chosen, text, comma - text)->timing = TIMING_BEGIN;
	add_end_of_pair(asked, chosen, comma + 1, -1)->timing = TIMING_END;
	return true;
}

static bool take_once(const char **name, const char *option, const char *value, GError **error)
{
	if (*name)
		return error_set(error, ERROR_USAGE, "%s takes one argument", option);
	*name = value;
	return true;
}

bool aggregate_options_take(struct aggregate_options *asked, struct capture_options *chosen,
			    const struct given_option *option, GError **error)
{
	const char *value = option->value;
	switch ((enum aggregate_key)option->key) {
	case AGGREGATE_BY:
		return take_keys(asked, value, error);
	case AGGREGATE_HIST:
		return take_once(&asked->hist, "--hist", value, error);
	case AGGREGATE_SUM:
		return take_once(&asked->sum, "--sum", value, error);
	case AGGREGATE_LATENCY:
		return take_latency(asked, chosen, value, error);
	case AGGREGATE_TOP:
		return option_number("--top", value, 1, G_MAXINT, &asked->top, error);
	default:
		return option_number("--max-keys", value, 1, LARGEST_MAX_TALLIES, &asked->max_keys,
				     error);
	}
}

static bool check_requests(const struct aggregate_options *asked, const struct capture *capture,
			   GError **error)
{
	for (guint i = 0; asked->has_latency && i < capture->requests->len; i++) {
		if (((const struct capture_request *)capture->requests->pdata[i])->timing)
			continue;
		error_set(error, ERROR_USAGE, "--latency cannot be combined with -e or --probe");
		return error_hint(
			error, "It takes arguments itself: --latency 'vfs_read count' --by count");
	}
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		g_autoptr(probe_spec) spec =
			request->is_probe ? capture_request_parse(request, error) : NULL;
		if (request->is_probe && !spec)
			return false;
	}
	if (capture->requests->len)
		return true;
	error_set(error, ERROR_USAGE, "--by, --hist and --sum need a probe or a tracepoint");
	return error_hint(error, "For example: kp stat --probe 'vfs_read count' --hist count");
}

bool aggregate_options_apply(struct aggregate_options *asked, struct capture *capture,
			     GError **error)
{
	if (asked->hist && asked->has_latency)
		return error_set(error, ERROR_USAGE, "--hist and --latency cannot be combined");
	g_ptr_array_extend(asked->names, asked->keys, NULL, NULL);
	if (asked->hist)
		g_ptr_array_add(asked->names, (char *)asked->hist);
	if (asked->sum)
		g_ptr_array_add(asked->names, (char *)asked->sum);
	capture->purpose = CAPTURE_TALLIES;
	capture->tally_names = asked->names;
	capture->aggregation = (struct aggregation){
		.key_count = asked->keys->len,
		.field_count = asked->names->len,
		.measure = asked->has_latency ? MEASURE_DURATION
			   : asked->hist      ? MEASURE_VALUE
					      : MEASURE_NOTHING,
		.sums = asked->sum != NULL,
		.max_entries = (unsigned)asked->max_keys,
	};
	return check_requests(asked, capture, error);
}
