/* Reads a whole definition: [[GROUP:]EVENT=]POINT [ARGUMENT...]. */
#include <string.h>

#include "base/error.h"
#include "probe/spec/scan.h"
#include "tracefs/fetch.h"
#include "tracefs/name.h"

static bool scan_event_name(const char **at, probe_spec *spec, GError **error)
{
	const char *start = *at;
	const char *sign = start + strcspn(start, "=;@+%\"(<[{\\");
	if (*sign != '=' || sign - start > token_length(start) || sign_is_in_operator(start, sign))
		return true;
	*at = sign + 1;
	const char *colon = memchr(start, ':', (size_t)(sign - start));
	if (colon) {
		spec->group = g_strndup(start, (gsize)(colon - start));
		start = colon + 1;
	}
	spec->event = g_strndup(start, (gsize)(sign - start));
	if ((!colon || name_check(NAME_GROUP, spec->group, error)) &&
	    name_check(NAME_EVENT, spec->event, error))
		return true;
	return error_hint(error, "Write [GROUP:]EVENT=POINT, as in myread=vfs_read.");
}

static bool has_result(const term *tree)
{
	for (int i = 0; tree && i < MAX_TERM_OPERANDS; i++)
		if (has_result(tree->operands[i]))
			return true;
	return tree && tree->kind == TERM_RESULT;
}

static bool uses_retval(const struct probe_argument *argument)
{
	struct fetch_shape shape;
	return has_result(argument->value) ||
	       (argument->kind == ARGUMENT_RAW && fetch_parse(argument->base, &shape, NULL) &&
		shape.base == FETCH_RETVAL);
}

static bool check_last_argument(const probe_spec *spec, GError **error)
{
	const struct probe_argument *last = &spec->arguments[spec->argument_count - 1];
	if (uses_retval(last) && spec->point.position != POSITION_RETURN) {
		error_set(error, ERROR_USAGE, "$retval exists only in a %%return probe");
		return error_hint(error, "Write '%s%%return $retval'.",
				  spec->point.typed ? spec->point.typed : "FUNC");
	}
	for (const struct probe_argument *other = spec->arguments; other < last; other++)
		if (last->name && !g_strcmp0(last->name, other->name))
			return error_set(error, ERROR_USAGE, "two arguments are named '%s'",
					 last->name);
	return true;
}

static bool scan_arguments(const char *at, probe_spec *spec, GError **error)
{
	while (*(at = skip_blanks(at))) {
		if (spec->argument_count == SPEC_MOST_ARGUMENTS)
			return error_set(error, ERROR_LIMIT,
					 "a probe may have at most %d arguments",
					 SPEC_MOST_ARGUMENTS);
		spec->arguments =
			g_renew(struct probe_argument, spec->arguments, spec->argument_count + 1);
		struct probe_argument *argument = &spec->arguments[spec->argument_count++];
		*argument = (struct probe_argument){ 0 };
		if (!scan_argument(&at, argument, error) || !check_last_argument(spec, error))
			return false;
	}
	return true;
}

probe_spec *probe_spec_parse(const char *text, GError **error)
{
	g_autoptr(probe_spec) spec = g_new0(probe_spec, 1);
	const char *at = skip_blanks(text);
	if (spec_check_length(text, error) && scan_event_name(&at, spec, error) &&
	    scan_point(&at, &spec->point, error) && scan_arguments(at, spec, error))
		return g_steal_pointer(&spec);
	return NULL;
}
