/* One header that perf rejects makes it drop the whole file, so only plain requests pass. */
#include "probe/saved/header.h"

#include <inttypes.h>

#include "buildid-cache/probes_file.h"

static bool is_made_of(const char *text, const char *others)
{
	for (const char *at = text; at && *at; at++)
		if (!g_ascii_isalnum(*at) && *at != '_' && !strchr(others, *at))
			return false;
	return true;
}

static bool append_point(GString *out, const struct probe_point *point)
{
	bool named = point->kind == POINT_FUNCTION;
	if ((!named && point->kind != POINT_FILE) || point->alternative ||
	    !is_made_of(point->function, "*?") || !is_made_of(point->file, "./-") ||
	    (named &&
	     (g_ascii_isdigit(*point->function) || g_str_has_prefix(point->function, "sdt_"))))
		return false;
	/* perf's header leaves out a lazy pattern, a :0 and a +0. */
	if (point->position == POSITION_LAZY ||
	    (point->position == POSITION_LINE && !point->line) ||
	    (point->position == POSITION_OFFSET && !point->offset))
		return false;
	g_string_append(out, named ? point->function : "");
	if (point->position == POSITION_OFFSET)
		g_string_append_printf(out, "+%" PRIu64, point->offset);
	if (point->position == POSITION_LINE && named)
		g_string_append_printf(out, ":%u", point->line);
	if (point->position == POSITION_RETURN)
		g_string_append(out, "%return");
	if (point->file)
		g_string_append_printf(out, "@%s", point->file);
	if (!named)
		g_string_append_printf(out, ":%u", point->line);
	return true;
}

static bool append_argument(GString *out, const struct probe_argument *argument, bool is_return)
{
	bool variable = argument->kind == ARGUMENT_VARIABLE;
	bool raw = argument->kind == ARGUMENT_RAW || argument->kind == ARGUMENT_RETVAL;
	bool has_steps = argument->value && argument->value->operands[0];
	if (argument->user || argument->reading || (is_return && !raw) ||
	    (!variable && has_steps) || (argument->value && !term_is_access(argument->value)) ||
	    !is_made_of(argument->base, variable ? "" : "%$@+-()"))
		return false;
	for (const term *step = argument->value; step; step = step->operands[0])
		if (!is_made_of(step->text, ""))
			return false;
	/* perf names an access after its last member while parsing, and then prints that name. */
	const char *name = term_last_member(argument->value);
	name = name || !has_steps ? name : argument->base;
	struct probe_argument named = *argument;
	named.name = argument->name ? argument->name : (char *)name;
	g_autofree char *text = probe_argument_format(&named);
	g_string_append_printf(out, " %s", text);
	return true;
}

static char *perf_spelling(const probe_spec *spec)
{
	const struct probe_point *point = &spec->point;
	if (!is_made_of(spec->group, "") || (spec->group && g_str_has_prefix(spec->group, "sdt_")))
		return NULL;
	g_autoptr(GString) out = g_string_new(NULL);
	if (spec->event) {
		g_string_append_printf(out, "%s:%s=", spec->group ? spec->group : "probe",
				       spec->event);
	} else if (point->kind == POINT_FUNCTION && point->position == POSITION_LINE) {
		if (point->pattern)
			return NULL;
		g_string_append_printf(out, "probe:%s_L%u=", point->function, point->line);
	}
	if (!append_point(out, point))
		return NULL;
	for (unsigned i = 0; i < spec->argument_count; i++)
		if (!append_argument(out, &spec->arguments[i], point->position == POSITION_RETURN))
			return NULL;
	return g_strdup(out->str);
}

char *saved_header_key(const probe_spec *spec)
{
	char *header = perf_spelling(spec);
	return header ? header : probe_spec_format(spec);
}

char *saved_header_key_of_text(const char *text)
{
	g_autoptr(probe_spec) spec = probe_spec_parse(text, NULL);
	return spec ? saved_header_key(spec) : g_strdup(text);
}

/* perf gives all the lines under a header one name, so siblings would clash. */
static bool perf_takes_lines(const saved_probe *saved)
{
	const probe_def *first = saved->defs->pdata[0];
	for (guint i = 0; i < saved->defs->len; i++) {
		const probe_def *def = saved->defs->pdata[i];
		g_autofree char *line = probe_def_format(def);
		if (strlen(line) > PROBES_FILE_MOST_LINE_BYTES || def->max_active ||
		    !g_str_equal(def->group, first->group) ||
		    !g_str_equal(def->event, first->event) ||
		    !probe_def_can_share_event(def, first) ||
		    (def->kind == PROBE_USER && !probes_file_takes_path(def->place.path)))
			return false;
	}
	return true;
}

char *saved_header_for_perf(const saved_probe *saved)
{
	g_autoptr(probe_spec) spec = probe_spec_parse(saved->spec, NULL);
	g_autofree char *header =
		spec && saved->defs->len && perf_takes_lines(saved) ? perf_spelling(spec) : NULL;
	return header && strlen(header) < PROBES_FILE_MOST_LINE_BYTES ? g_steal_pointer(&header)
								      : NULL;
}
