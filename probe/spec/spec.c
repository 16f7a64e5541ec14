#include "probe/spec/spec.h"

static void point_clear(struct probe_point *point)
{
	g_free(point->function);
	g_free(point->pattern);
	g_free(point->typed);
	g_free(point->file);
	g_free(point->lazy);
	g_free(point->marker.provider);
	g_free(point->marker.name);
	g_free(point->marker.file);
	g_free(point->marker.build_id);
	g_free(point->frame.module);
	g_free(point->frame.build_id);
	if (point->alternative)
		point_clear(point->alternative);
	g_free(point->alternative);
}

static void argument_clear(struct probe_argument *argument)
{
	g_free(argument->name);
	g_free(argument->base);
	term_free(argument->value);
}

void probe_spec_free(probe_spec *spec)
{
	if (!spec)
		return;
	g_free(spec->group);
	g_free(spec->event);
	point_clear(&spec->point);
	for (unsigned i = 0; i < spec->argument_count; i++)
		argument_clear(&spec->arguments[i]);
	g_free(spec->arguments);
	g_free(spec);
}

struct probe_argument *probe_spec_add_argument(probe_spec *spec, enum argument_kind kind)
{
	spec->arguments = g_renew(struct probe_argument, spec->arguments, spec->argument_count + 1);
	struct probe_argument *added = &spec->arguments[spec->argument_count++];
	*added = (struct probe_argument){
		.kind = kind,
		.base = g_strdup(kind == ARGUMENT_RETVAL ? "$retval" : "$params"),
		.value = kind == ARGUMENT_RETVAL ? term_new(TERM_RESULT, NULL, NULL, NULL) : NULL,
	};
	return added;
}

void probe_spec_truncate(probe_spec *spec, unsigned count)
{
	while (spec->argument_count > count)
		argument_clear(&spec->arguments[--spec->argument_count]);
}

const char *reading_name(enum special_cast reading)
{
	static const char *const names[] = { NULL, "path", "ipv4", "ipv6", "mac" };
	return names[reading];
}
