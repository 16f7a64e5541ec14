/* Reads one argument: [NAME=]WHAT[:TYPE][@user]. */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/fetch.h"
#include "tracefs/name.h"
#include "tracefs/number.h"

#define USER_SUFFIX "@user"

/* The length of the brackets at @text with all that they hold; 0 if they do not close. */
static size_t group_length(const char *text, char opener, char closer)
{
	size_t depth = 0;
	for (size_t i = 0; text[0] == opener && text[i]; i++) {
		depth += text[i] == opener;
		depth -= text[i] == closer;
		if (!depth)
			return i + 1;
	}
	return 0;
}

static size_t identifier_length(const char *text)
{
	size_t length = 0;
	while (is_word_byte(text[length]))
		length++;
	return length;
}

size_t variable_name_length(const char *text)
{
	if (g_ascii_isdigit(*text) || *text == '$')
		return 0;
	const char *end = text;
	const char *at = text + (g_str_has_prefix(text, "::") ? 2 : 0);
	for (;; at += 2) {
		size_t word = identifier_length(at);
		at += word;
		at += group_length(at, '<', '>');
		if (word)
			end = at;
		/* Only a scope has parentheses: (anonymous namespace)::x, f(int)::count. */
		at += group_length(at, '(', ')');
		if (!g_str_has_prefix(at, "::"))
			break;
	}
	/* A parameter of a pack: args#0. */
	if (end > text && *end == '#' && g_ascii_isdigit(end[1]))
		end += 1 + strspn(end + 1, "0123456789");
	return (size_t)(end - text);
}

static bool scan_index(const char **at, int64_t *index)
{
	*at = skip_blanks(*at + 1);
	if (!number_take_signed(at, index))
		return false;
	*at = skip_blanks(*at);
	return *(*at)++ == ']';
}

static bool scan_step(const char **at, struct access_step *step, GError **error)
{
	const char *start = *at;
	if (*start == '[') {
		step->kind = STEP_INDEX;
		if (scan_index(at, &step->index))
			return true;
		error_set(error, ERROR_USAGE, "bad index '%.*s'", token_length(start), start);
		return error_hint(error, "An index is a number in brackets, as in argv[1]: the "
					 "kernel cannot index by a variable.");
	}
	step->kind = *start == '.' ? STEP_DOT : STEP_ARROW;
	const char *sign = *start == '.' ? "." : "->";
	*at += strlen(sign);
	step->member = g_strndup(*at, identifier_length(*at));
	*at += strlen(step->member);
	return *step->member ||
	       error_set(error, ERROR_USAGE, "a member's name must follow the %s", sign);
}

static bool scan_steps(const char **at, struct probe_argument *argument, GError **error)
{
	while (**at == '[' || **at == '.' || g_str_has_prefix(*at, "->")) {
		if (argument->step_count == SPEC_MOST_STEPS)
			return error_set(error, ERROR_LIMIT,
					 "an argument may have at most %d members and indexes",
					 SPEC_MOST_STEPS);
		argument->steps =
			g_renew(struct access_step, argument->steps, argument->step_count + 1);
		struct access_step *step = &argument->steps[argument->step_count++];
		*step = (struct access_step){ 0 };
		if (!scan_step(at, step, error))
			return false;
	}
	return true;
}

static bool scan_variable(const char **at, struct probe_argument *argument, GError **error)
{
	const char *start = *at;
	size_t length = variable_name_length(start);
	argument->kind = ARGUMENT_VARIABLE;
	if (*start == '"') {
		argument->base = scan_quoted(at, error);
	} else if (length) {
		argument->base = g_strndup(start, length);
		*at += length;
	} else if (is_token_end(*start)) {
		error_set(error, ERROR_USAGE, "a variable must follow '%s='", argument->name);
	} else {
		error_set(error, ERROR_USAGE, "'%.*s' is not a variable", token_length(start),
			  start);
		if (*start == '*')
			return error_hint(error, "Write p[0] for *p.");
		if (g_ascii_isdigit(*start))
			return error_hint(error,
					  "Write \\5 for a constant, and @0x1000 for memory.");
		error_hint(error, "An argument is a variable with ->, . and [N], $params, $vars, "
				  "$retval or a raw fetch.");
	}
	return argument->base && scan_steps(at, argument, error);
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

static bool scan_value(const char **at, struct probe_argument *argument, GError **error)
{
	static const char *const keywords[] = {
		[ARGUMENT_PARAMS] = "$params",
		[ARGUMENT_VARS] = "$vars",
		[ARGUMENT_RETVAL] = "$retval",
	};
	for (unsigned kind = ARGUMENT_PARAMS; kind <= ARGUMENT_RETVAL; kind++) {
		size_t length = strlen(keywords[kind]);
		if (!g_str_has_prefix(*at, keywords[kind]) || is_word_byte((*at)[length]))
			continue;
		argument->kind = (enum argument_kind)kind;
		argument->base = g_strdup(keywords[kind]);
		*at += length;
		return scan_steps(at, argument, error);
	}
	if (**at && strchr("$%@+-\\", **at))
		return scan_raw(at, argument, error);
	return scan_variable(at, argument, error);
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
	return fetch_type_parse(type, &argument->type, error);
}

static bool scan_name(const char **at, struct probe_argument *argument, GError **error)
{
	size_t length = strcspn(*at, "=\"(<\\");
	if ((*at)[length] != '=' || length > (size_t)token_length(*at))
		return true;
	argument->name = g_strndup(*at, length);
	*at += length + 1;
	return name_check(NAME_ARGUMENT, argument->name, error);
}

static bool check_parts_agree(const struct probe_argument *argument, GError **error)
{
	bool is_set = argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS;
	if (is_set && (argument->name || argument->step_count || argument->user ||
		       argument->type.kind != FETCH_TYPE_NONE)) {
		error_set(error, ERROR_USAGE, "%s takes no name, member, type or @user",
			  argument->base);
		return error_hint(error, "Name the one variable that needs it, as in name:string.");
	}
	if (argument->kind != ARGUMENT_RAW)
		return true;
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
	if (is_token_end(**at))
		return check_parts_agree(argument, error);
	int length = token_length(*at);
	error_set(error, ERROR_USAGE, "the argument '%.*s' has text left over: '%.*s'",
		  (int)(*at - start) + length, start, length, *at);
	if (**at == ',')
		return error_hint(error, "Put blanks between arguments, not commas.");
	return error_hint(error, "Write [NAME=]VARIABLE[:TYPE][@user], with ->, . and [N] after "
				 "the variable. There is no arithmetic.");
}
