#include "tracefs/definition.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/number.h"

/* Each parse_ function may write to its word, and returns the problem or NULL. */

static bool is_escape(const char *at)
{
	return at[0] == '\\' && strspn(at + 1, "01234567") >= 3 && at[1] <= '3' &&
	       !g_str_has_prefix(at, "\\000");
}

/* Not g_strcompress(): any other backslash is part of a path that someone else wrote. */
static char *unescape(const char *text)
{
	GString *out = g_string_new(NULL);
	for (const char *at = text; *at; at++) {
		char byte = *at;
		if (is_escape(at)) {
			byte = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 3;
		}
		g_string_append_c(out, byte);
	}
	return g_string_free(out, FALSE);
}

/* Ends the text at @separator, and returns what came after it; NULL for NULL. */
static char *cut(char *separator)
{
	if (!separator)
		return NULL;
	*separator = '\0';
	return separator + 1;
}

static const char *parse_head(char *word, probe_def *def)
{
	if (*word != 'p' && *word != 'r')
		return "it does not start with p: or r:";
	def->is_return = *word == 'r';
	const char *at = word + 1;
	uint64_t max_active = 0;
	if (def->is_return && g_ascii_isdigit(*at) &&
	    (!number_take(&at, &max_active) || max_active > G_MAXUINT))
		return "the count after the r is not a number";
	def->max_active = (unsigned)max_active;
	if (*at++ != ':')
		return "it does not start with p: or r:";
	const char *event = cut(strchr(word, '/'));
	if (!*at || (event && !*event))
		return "it has no GROUP/EVENT name";
	const char *default_group = def->kind == PROBE_KERNEL ? "kprobes" : "uprobes";
	def->group = event ? unescape(at) : g_strdup(default_group);
	def->event = unescape(event ? event : at);
	return NULL;
}

static void take_return(const char **at, probe_def *def)
{
	if (!strncmp(*at, "%return", strlen("%return"))) {
		*at += strlen("%return");
		def->is_return = true;
	}
}

static const char *parse_user_place(char *word, probe_def *def)
{
	const char *at = cut(strrchr(word, ':'));
	if (!at || !strchr(word, '/') || !number_take(&at, &def->place.offset))
		return "its place is not PATH:OFFSET";
	def->place.path = unescape(word);
	take_return(&at, def);
	if (*at == '(') {
		at++;
		if (!number_take(&at, &def->place.ref_counter) || *at++ != ')')
			return "its reference counter is not (OFFSET)";
	}
	take_return(&at, def);
	return *at ? "text follows its offset" : NULL;
}

static const char *parse_kernel_place(char *word, probe_def *def)
{
	if (g_str_has_suffix(word, "%return")) {
		cut(strrchr(word, '%'));
		def->is_return = true;
	}
	/* How the kernel lists an address while it cannot hash it yet. */
	if (g_str_has_prefix(word, "0x("))
		return NULL;
	const char *at = word;
	if (number_take(&at, &def->place.offset) && !*at)
		return NULL;
	def->place.offset = 0;
	char *symbol = cut(strchr(word, ':'));
	if (symbol)
		def->place.module = unescape(word);
	else
		symbol = word;
	at = cut(strchr(symbol, '+'));
	if (!*word || !*symbol || (at && (!number_take(&at, &def->place.offset) || *at)))
		return "its place is not [MODULE:]SYMBOL[+OFFSET] or an address";
	def->place.symbol = unescape(symbol);
	return NULL;
}

static const char *parse_argument(char *word, probe_def *def)
{
	char *fetch = cut(strchr(word, '='));
	const char *name = fetch ? word : NULL;
	if (!fetch)
		fetch = word;
	const char *type = cut(strchr(fetch, ':'));
	if (!*word || !*fetch || (type && !*type))
		return "an argument is not [NAME=]FETCH[:TYPE]";
	probe_def_add_argument(def, name, fetch, type);
	return NULL;
}

static const char *parse_words(char *line, probe_def *def)
{
	static const char blanks[] = " \t\r";
	g_strchomp(line);
	if (strchr(line, '\n'))
		return "it is more than one line";
	cut(strchr(line, '#'));
	char *rest;
	char *head = strtok_r(line, blanks, &rest);
	char *place = head ? strtok_r(NULL, blanks, &rest) : NULL;
	if (!place)
		return "it has no place";
	def->kind = strchr(place, '/') ? PROBE_USER : PROBE_KERNEL;
	const char *problem = parse_head(head, def);
	if (!problem)
		problem = def->kind == PROBE_USER ? parse_user_place(place, def)
						  : parse_kernel_place(place, def);
	for (char *word; !problem && (word = strtok_r(NULL, blanks, &rest));)
		problem = parse_argument(word, def);
	return problem;
}

probe_def *probe_def_parse(const char *line, GError **error)
{
	g_autofree char *copy = g_strdup(line);
	g_autoptr(probe_def) def = probe_def_new(PROBE_KERNEL);
	const char *problem = parse_words(copy, def);
	if (!problem)
		return g_steal_pointer(&def);
	error_set(error, ERROR_BAD_DATA, "'%.200s' is not a probe definition: %s", line, problem);
	return NULL;
}
