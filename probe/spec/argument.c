/* Reads one argument: [NAME=]WHAT[:TYPE][@user]. */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/fetch.h"
#include "tracefs/name.h"
#include "tracefs/number.h"

#define USER_SUFFIX "@user"

static bool scan_expression(const char **at, struct probe_argument *argument, GError **error)
{
	if (is_token_end(**at))
		return error_set(error, ERROR_USAGE, "a variable must follow '%s='",
				 argument->name);
	argument->value = scan_term(at, error);
	if (!argument->value)
		return false;
	const term *root = term_root(argument->value);
	argument->kind = root->kind == TERM_RESULT ? ARGUMENT_RETVAL : ARGUMENT_VARIABLE;
	argument->base = g_strdup(root->kind == TERM_RESULT ? "$retval"
				  : root->kind == TERM_NAME ? root->text
							    : "");
	return true;
}

static bool scan_raw(const char **at, struct probe_argument *argument, GError **error)
{
	GString *fetch = g_string_new(NULL);
	for (int depth = 0; **at && **at != ':' && (depth > 0 || !is_token_end(**at)); (*at)++) {
		if (fetch->len && g_str_has_prefix(*at, USER_SUFFIX) && depth <= 0)
			break;
		if (!strchr(fetch->str, '"'))
			depth += (**at == '(') - (**at == ')');
		if (!g_ascii_isspace(**at))
			g_string_append_c(fetch, **at);
	}
	argument->kind = ARGUMENT_RAW;
	argument->base = g_string_free(fetch, FALSE);
	struct fetch_shape shape;
	if (fetch_parse(argument->base, &shape, error))
		return true;
	if (argument->base[0] == '$')
		error_hint(error, "kp also has $params and $vars.");
	return false;
}

static bool starts_with_word(const char *text, const char *word)
{
	return g_str_has_prefix(text, word) && !is_word_byte(text[strlen(word)]);
}

static bool scan_value(const char **at, struct probe_argument *argument, GError **error)
{
	if (starts_with_word(*at, "$params") || starts_with_word(*at, "$vars")) {
		argument->kind = (*at)[1] == 'p' ? ARGUMENT_PARAMS : ARGUMENT_VARS;
		argument->base = g_strdup(argument->kind == ARGUMENT_PARAMS ? "$params" : "$vars");
		*at += strlen(argument->base);
		return true;
	}
	bool is_result =
		g_str_has_prefix(*at, "$retval") &&
		!is_word_byte((*at)[strlen("$retval") + g_ascii_isdigit((*at)[strlen("$retval")])]);
	if ((**at && strchr("$%@+-\\", **at) && !is_result) ||
	    g_str_has_prefix(*at, "this_cpu_ptr(@") || g_str_has_prefix(*at, "this_cpu_read(@"))
		return scan_raw(at, argument, error);
	return scan_expression(at, argument, error);
}

static void scan_user(const char **at, struct probe_argument *argument)
{
	if (!argument->user && g_str_has_prefix(*at, USER_SUFFIX)) {
		argument->user = true;
		*at += strlen(USER_SUFFIX);
	}
}

static bool scan_type(const char **at, struct probe_argument *argument, GError **error)
{
	if (**at != ':')
		return true;
	(*at)++;
	g_autofree char *type = g_strndup(*at, (gsize)token_length(*at));
	if (g_str_has_suffix(type, USER_SUFFIX))
		type[strlen(type) - strlen(USER_SUFFIX)] = '\0';
	*at += strlen(type);
	for (enum special_cast reading = READING_PATH; reading <= READING_MAC; reading++)
		if (g_str_equal(type, reading_name(reading)))
			argument->reading = reading;
	if (argument->reading || fetch_type_parse(type, &argument->type, error))
		return true;
	return !strchr(type, '[') &&
	       error_hint(error, "Temporary probes also have path, ipv4, ipv6 and mac.");
}

static bool scan_name(const char **at, struct probe_argument *argument, GError **error)
{
	size_t length = strcspn(*at, "=\"([<\\");
	if ((*at)[length] != '=' || length > (size_t)token_length(*at))
		return true;
	argument->name = g_strndup(*at, length);
	*at += length + 1;
	return name_check(NAME_ARGUMENT, argument->name, error);
}

static bool check_parts_agree(const struct probe_argument *argument, char next, GError **error)
{
	bool is_set = argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS;
	if (is_set && (argument->name || argument->user || argument->reading ||
		       !is_token_end(next) || argument->type.kind != FETCH_TYPE_NONE)) {
		error_set(error, ERROR_USAGE, "%s takes no name, member, type or @user",
			  argument->base);
		return error_hint(error, "Name the one variable that needs it, as in name:string.");
	}
	if (argument->kind != ARGUMENT_RAW)
		return true;
	if (argument->reading)
		return error_set(error, ERROR_USAGE, ":%s is for variables, and %s is a raw fetch",
				 reading_name(argument->reading), argument->base);
	if (argument->user) {
		error_set(error, ERROR_USAGE, "@user is for variables, and %s is a raw fetch",
			  argument->base);
		return error_hint(error, "Write +uOFFSET(...) or :ustring to read user memory.");
	}
	if (fetch_type_lacks_size(&argument->type)) {
		error_set(error, ERROR_USAGE, "the raw fetch %s has no size of its own",
			  argument->base);
		return error_hint(error, "Give the type one, as in u32, s64 or x16.");
	}
	return true;
}

bool scan_argument(const char **at, struct probe_argument *argument, GError **error)
{
	const char *start = *at;
	if (!scan_name(at, argument, error) || !scan_value(at, argument, error))
		return false;
	scan_user(at, argument);
	if (!scan_type(at, argument, error))
		return false;
	scan_user(at, argument);
	if (is_token_end(**at) ||
	    (!argument->value && argument->kind != ARGUMENT_RAW && strchr(".-[", **at)))
		return check_parts_agree(argument, **at, error);
	int length = token_length(*at);
	error_set(error, ERROR_USAGE, "the argument '%.*s' has text left over: '%.*s'",
		  (int)(*at - start) + length, start, length, *at);
	if (**at == ',')
		return error_hint(error, "Put blanks between arguments, not commas.");
	return error_hint(
		error,
		"Write [NAME=]VARIABLE[:TYPE][@user]. Put arithmetic in parentheses, as in n=(end - start).");
}
