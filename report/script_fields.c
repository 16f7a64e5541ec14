#include "report/script_fields.h"

#include "base/error.h"
#include "base/similar.h"
#include "symbols/stack.h"

enum {
	TYPE_HARDWARE,
	TYPE_SOFTWARE,
	TYPE_TRACEPOINT,
	TYPE_RAW,
	TYPE_BREAKPOINT,
	FIELDS_OF_ALL = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT,
	FIELDS_OF_PLACE = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
};

static const char *const type_names[] = { "hw", "sw", "trace", "raw", "break" };

/* In the order of enum script_field. */
static const struct {
	const char *name;
	uint64_t needs;
	const char *recorded_by;
} fields[] = {
	{ "comm", PERF_SAMPLE_TID },
	{ "pid", PERF_SAMPLE_TID },
	{ "tid", PERF_SAMPLE_TID },
	{ "cpu", PERF_SAMPLE_CPU, "-a or -C" },
	{ "time", PERF_SAMPLE_TIME, "-T" },
	{ "period" },
	{ "event" },
	{ "trace" },
	{ "addr", PERF_SAMPLE_ADDR, "-d" },
	{ "ip", PERF_SAMPLE_IP },
	{ "sym" },
	{ "symoff" },
	{ "dso" },
	{ "srcline", PERF_SAMPLE_IP },
};

static unsigned field_named(const char *name, GError **error)
{
	struct similar similar = similar_start(name);
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		if (g_str_equal(fields[i].name, name))
			return 1U << i;
		similar_offer(&similar, fields[i].name);
		g_string_append_printf(names, " %s", fields[i].name);
	}
	error_set(error, ERROR_USAGE, "there is no field '%s'", name);
	similar_hint(&similar, "", error);
	error_hint(error, "-F takes:%s", names->str);
	return 0;
}

static bool change_type(struct field_choice *choice, unsigned type, const char *list,
			GError **error)
{
	g_auto(GStrv) words = g_strsplit(list, ",", 0);
	bool replaces = *list != '+' && *list != '-';
	if (replaces) {
		choice->types[type].replaces_default = true;
		choice->types[type].added = choice->types[type].removed = 0;
	}
	for (char **word = words; *word; word++) {
		bool removes = *g_strstrip(*word) == '-';
		unsigned field = field_named(*word + (removes || **word == '+'), error);
		if (!field)
			return false;
		choice->types[type].added &= ~field;
		choice->types[type].removed &= ~field;
		*(removes ? &choice->types[type].removed : &choice->types[type].added) |= field;
	}
	return true;
}

bool field_choice_add(struct field_choice *choice, const char *text, GError **error)
{
	const char *colon = strchr(text, ':');
	g_autofree char *only = colon ? g_strndup(text, (size_t)(colon - text)) : NULL;
	bool matched = false;
	if (!*text)
		return error_set(error, ERROR_USAGE, "-F names no field");
	for (unsigned type = 0; type < FIELD_EVENT_TYPES; type++) {
		if (only && !g_str_equal(only, type_names[type]))
			continue;
		matched = true;
		if (!change_type(choice, type, colon ? colon + 1 : text, error))
			return false;
	}
	return matched ||
	       error_set(error, ERROR_USAGE,
			 "'%s' is none of the event types hw, sw, trace, raw and break", only);
}

static unsigned type_of(const struct recorded_event *event)
{
	switch (event->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return TYPE_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return TYPE_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return TYPE_TRACEPOINT;
	case PERF_TYPE_BREAKPOINT:
		return TYPE_BREAKPOINT;
	default:
		return TYPE_RAW;
	}
}

static unsigned recorded_fields(const struct recorded_event *event)
{
	unsigned present = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (!fields[i].needs || event->attr.sample_type & fields[i].needs)
			present |= 1U << i;
	return type_of(event) == TYPE_TRACEPOINT ? present : present & ~(unsigned)FIELD_TRACE;
}

bool field_choice_check(const struct field_choice *choice, const GPtrArray *events, GError **error)
{
	unsigned asked = 0;
	unsigned met = FIELD_TRACE;
	for (guint i = 0; i < events->len; i++) {
		if (recorded_event_is_dummy(events->pdata[i]))
			continue;
		unsigned added = choice->types[type_of(events->pdata[i])].added;
		asked |= added;
		met |= added & recorded_fields(events->pdata[i]);
		if (added & FIELD_SYMOFF &&
		    !(field_choice_for(choice, events->pdata[i]) & FIELD_SYM))
			return error_set(error, ERROR_USAGE,
					 "the field symoff needs the field sym");
	}
	if (!(asked & ~met))
		return true;
	int first = __builtin_ctz(asked & ~met);
	error_set(error, ERROR_UNSUPPORTED, "the samples do not carry the field '%s'",
		  fields[first].name);
	return fields[first].recorded_by &&
	       error_hint(error, "Record with %s.", fields[first].recorded_by);
}

unsigned field_choice_for(const struct field_choice *choice, const struct recorded_event *event)
{
	unsigned type = type_of(event);
	bool stacks = event_has_stacks(event) && !choice->hide_stacks;
	unsigned chosen = FIELDS_OF_ALL | (type == TYPE_TRACEPOINT ? FIELD_TRACE : FIELD_PERIOD);
	bool is_changed = choice->types[type].added || choice->types[type].removed;
	if (type != TYPE_TRACEPOINT || (stacks && !is_changed))
		chosen |= FIELDS_OF_PLACE;
	if (type == TYPE_RAW)
		chosen |= FIELD_ADDR;
	if (choice->default_is_all)
		chosen = FIELD_SRCLINE - 1;
	if (choice->types[type].replaces_default)
		chosen = 0;
	chosen = (chosen | choice->types[type].added) & ~choice->types[type].removed &
		 recorded_fields(event);
	bool drops_place = choice->types[type].removed & FIELD_IP || chosen & FIELD_ADDR;
	if (chosen & (FIELD_IP | FIELD_SRCLINE) ||
	    (chosen & (FIELD_SYM | FIELD_DSO) && !drops_place))
		chosen |= FIELD_PLACE | (stacks ? FIELD_STACK : 0);
	return chosen;
}
