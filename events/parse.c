#include "events/parse.h"

#include <string.h>

#include "base/error.h"
#include "base/similar.h"
#include "events/builtin.h"

#define BLANKS " \t\r\n"

enum {
	MOST_PRECISION = 3
};

struct parser {
	const char *text;
	const char *at;
	tracepoint_finder find;
	void *context;
	GPtrArray *events;
	GError **error;
};

static bool accept_mark(struct parser *parser, char mark)
{
	parser->at += strspn(parser->at, BLANKS);
	if (*parser->at != mark)
		return false;
	parser->at++;
	return true;
}

static char *take_word(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
	const char *start = parser->at;
	parser->at += strcspn(start, ",:{}/=" BLANKS);
	return g_strndup(start, (gsize)(parser->at - start));
}

static bool expected(const struct parser *parser, const char *what)
{
	if (*parser->at)
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at '%.40s' in the events '%.200s'", what, parser->at,
			  parser->text);
	else
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at the end of the events '%.200s'", what, parser->text);
	return error_hint(
		parser->error,
		"Events look like: cycles:u,sched:sched_switch,{faults,cs}. See: kp list");
}

/* u, k and h each add a level to an empty set, as G and H do; a group's add to its members'. */
static void choose_levels(struct event *event, const char *modifiers)
{
	struct perf_event_attr *attr = &event->attr;
	if (strpbrk(modifiers, "ukh") && !event->levels_chosen) {
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		event->levels_chosen = true;
	}
	attr->exclude_user &= !strchr(modifiers, 'u');
	attr->exclude_kernel &= !strchr(modifiers, 'k');
	attr->exclude_hv &= !strchr(modifiers, 'h');
	if (strpbrk(modifiers, "GH")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
}

static bool apply_modifiers(struct event *event, const char *modifiers, GError **error)
{
	const char *unknown = modifiers + strspn(modifiers, "ukhpGHID");
	if (*unknown) {
		error_set(error, ERROR_USAGE, "'%.40s' after '%s' is not a list of modifiers",
			  modifiers, event->name);
		return error_hint(error,
				  "They are u (user), k (kernel), h (hypervisor), "
				  "p (precise), G (guest), H (host), I (not idle), D (pinned).");
	}
	unsigned precision = event->attr.precise_ip;
	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (precision > MOST_PRECISION)
		return error_set(error, ERROR_USAGE, "'%s' takes at most ppp", event->name);

	choose_levels(event, modifiers);
	event->attr.precise_ip = precision;
	event->attr.exclude_idle |= strchr(modifiers, 'I') != NULL;
	/* The kernel pins a group by its leader. */
	if (!event->leader || event->leader == event)
		event->attr.pinned |= strchr(modifiers, 'D') != NULL;
	return true;
}

static bool apply_term(struct event *event, const char *term, const char *value, GError **error)
{
	if (g_str_equal(term, "name")) {
		g_free(event->name);
		event->name = g_strdup(value);
		return true;
	}
	if (!g_str_equal(term, "period") && !g_str_equal(term, "freq")) {
		error_set(error, ERROR_USAGE, "there is no event term '%.40s'", term);
		return error_hint(error, "The terms are period=N, freq=N and name=TEXT.");
	}
	guint64 number;
	if (!g_ascii_string_to_unsigned(value, 10, 1, G_MAXINT64, &number, NULL))
		return error_set(error, ERROR_USAGE, "%s= takes a number from 1 up, not '%.40s'",
				 term, value);
	event->attr.freq = g_str_equal(term, "freq");
	event->attr.sample_period = number;
	return true;
}

/* These two apply to the events from @first on. */
static bool parse_terms(struct parser *parser, guint first, bool *renamed)
{
	do {
		g_autofree char *term = take_word(parser);
		g_autofree char *value = accept_mark(parser, '=') ? take_word(parser) : NULL;
		if (!value || !*value)
			return expected(parser, "TERM=VALUE");
		for (guint i = first; i < parser->events->len; i++)
			if (!apply_term(parser->events->pdata[i], term, value, parser->error))
				return false;
		*renamed |= g_str_equal(term, "name");
	} while (accept_mark(parser, ','));
	return accept_mark(parser, '/') || expected(parser, "'/'");
}

static bool parse_modifiers(struct parser *parser, guint first, bool shown)
{
	g_autofree char *modifiers = take_word(parser);
	if (!*modifiers)
		return expected(parser, "modifiers");
	for (guint i = first; i < parser->events->len; i++) {
		struct event *event = parser->events->pdata[i];
		if (!apply_modifiers(event, modifiers, parser->error))
			return false;
		if (shown) {
			g_autofree char *plain = event->name;
			event->name = g_strconcat(plain, ":", modifiers, NULL);
		}
	}
	return true;
}

static bool refuse_name(const struct parser *parser, const char *name)
{
	error_set(parser->error, ERROR_USAGE, "there is no event '%.200s'", name);
	if (*parser->at == '/')
		return error_hint(parser->error, "kp does not read PMU/TERMS/ events. Give a "
						 "generic name, or a raw code such as r01c2.");
	struct similar similar = similar_start(name);
	for (const struct builtin_event *known = builtin_events; known->name; known++) {
		similar_offer(&similar, known->name);
		if (known->alias)
			similar_offer(&similar, known->alias);
	}
	similar_hint(&similar, "", parser->error);
	return error_hint(
		parser->error,
		"A tracepoint or probe is GROUP:EVENT, such as syscalls:sys_enter_openat. "
		"See: kp list %.40s",
		name);
}

/* A marker's name may end in @FILE, whose slashes start no terms. */
static char *take_event_name(struct parser *parser)
{
	const char *start = parser->at += strspn(parser->at, BLANKS);
	g_autofree char *word = take_word(parser);
	if (!strchr(word, '@'))
		return g_steal_pointer(&word);
	parser->at += strcspn(parser->at, ",:}");
	return g_strndup(start, (gsize)(parser->at - start));
}

static bool parse_name(struct parser *parser)
{
	g_autofree char *first = take_word(parser);
	if (!*first)
		return expected(parser, "an event");
	struct event *builtin = builtin_event_new(first);
	if (builtin) {
		g_ptr_array_add(parser->events, builtin);
		return true;
	}
	if (!accept_mark(parser, ':'))
		return refuse_name(parser, first);
	g_autofree char *second = take_event_name(parser);
	if (!*second)
		return expected(parser, "an event's name");
	return parser->find(parser->context, first + (*first == '%'), second, parser->events,
			    parser->error);
}

static bool parse_event(struct parser *parser)
{
	guint first = parser->events->len;
	if (!parse_name(parser))
		return false;
	if (parser->events->len > EVENTS_MOST)
		return error_set(parser->error, ERROR_LIMIT, "there are more than %d events",
				 EVENTS_MOST);

	bool renamed = false;
	bool has_terms = accept_mark(parser, '/');
	if (has_terms && !parse_terms(parser, first, &renamed))
		return false;
	if (accept_mark(parser, ':') || (has_terms && g_ascii_isalpha(*parser->at)))
		return parse_modifiers(parser, first, !renamed);
	return true;
}

static bool parse_group(struct parser *parser)
{
	guint first = parser->events->len;
	do {
		if (!parse_event(parser))
			return false;
	} while (accept_mark(parser, ','));
	if (!accept_mark(parser, '}'))
		return expected(parser, "',' or '}'");

	for (guint i = first; i < parser->events->len; i++)
		((struct event *)parser->events->pdata[i])->leader = parser->events->pdata[first];
	return !accept_mark(parser, ':') || parse_modifiers(parser, first, false);
}

static bool parse_item(struct parser *parser)
{
	const char *start = parser->at;
	g_free(take_word(parser)); /* A group's name is only a comment. */
	if (accept_mark(parser, '{'))
		return parse_group(parser);
	parser->at = start;
	return parse_event(parser);
}

static bool parse_list(struct parser *parser)
{
	do {
		if (!parse_item(parser))
			return false;
	} while (accept_mark(parser, ','));
	return !*parser->at || expected(parser, "','");
}

bool events_parse(const char *text, tracepoint_finder find, void *context, GPtrArray *events,
		  GError **error)
{
	if (strlen(text) > EVENT_TEXT_MOST_BYTES)
		return error_set(error, ERROR_LIMIT, "a list of events holds at most %d bytes",
				 EVENT_TEXT_MOST_BYTES);
	guint before = events->len;
	struct parser parser = { text, text, find, context, events, error };
	if (parse_list(&parser))
		return true;
	g_ptr_array_set_size(events, (gint)before);
	return false;
}
