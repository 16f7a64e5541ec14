/* The names of variables and types in an argument. */
#include <string.h>

#include "probe/spec/scan.h"

static const char *const qualifiers[] = { "const", "volatile", "__user", "__rcu", NULL };
static const char *const tags[] = { "struct", "union", "enum", "class", NULL };
static const char *const type_words[] = { "unsigned", "signed", "char",	 "short", "int", "long",
					  "void",     "double", "float", "bool",  NULL };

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

size_t variable_name_length(const char *text, bool is_enclosed)
{
	if (g_ascii_isdigit(*text) || *text == '$')
		return 0;
	const char *end = text;
	const char *at = text + (g_str_has_prefix(text, "::") ? 2 : 0);
	for (;; at += 2) {
		size_t word = identifier_length(at);
		const char *bare = at + word;
		at = bare + group_length(bare, '<', '>');
		if (word)
			end = is_enclosed ? bare : at;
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

/* Such as "int", "ns::Box<int>" or "net/http.Request". */
static size_t type_word_length(const char *text)
{
	const char *at = text;
	for (size_t length;
	     !g_ascii_isdigit(*at) && *at != '$' && (length = identifier_length(at));) {
		at += length;
		at += group_length(at, '<', '>');
		size_t joint = g_str_has_prefix(at, "::") ? 2 : *at == '.' || *at == '/';
		if (!joint || !identifier_length(at + joint) || g_ascii_isdigit(at[joint]) ||
		    at[joint] == '$')
			break;
		at += joint;
	}
	return (size_t)(at - text);
}

bool scan_type_name(const char **at, char **name, unsigned *stars)
{
	g_autoptr(GString) words = g_string_new(NULL);
	const char *next = skip_blanks(*at);
	*stars = 0;
	for (size_t length; (length = *next == '*' ? 1 : type_word_length(next));
	     next = skip_blanks(next + length)) {
		g_autofree char *word = g_strndup(next, length);
		if (g_strv_contains(qualifiers, word))
			continue;
		if (*word == '*' ? !words->len : *stars)
			return false;
		if (*word == '*')
			++*stars;
		else
			g_string_append_printf(words, "%s%s", words->len ? " " : "", word);
	}
	if (!words->len || *stars > MAX_TERM_DEPTH)
		return false;
	*at = next;
	*name = g_strdup(words->str);
	return true;
}

bool term_is_keyword(const char *name)
{
	return g_strv_contains(qualifiers, name) || g_strv_contains(tags, name) ||
	       g_strv_contains(type_words, name);
}

enum type_certainty type_name_certainty(const char *text)
{
	g_autofree char *name = NULL;
	unsigned stars;
	if (!scan_type_name(&text, &name, &stars) || *text != ')')
		return TYPE_NAME_NONE;
	return stars || strchr(name, ' ') || g_strv_contains(type_words, name) ? TYPE_NAME_SURE
									       : TYPE_NAME_POSSIBLE;
}
