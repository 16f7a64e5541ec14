/*
 * Reads a function's name. The signs that end a name in perf's grammar, and blanks, also occur
 * inside C++, Rust and Go names, so this follows brackets and knows the spelling of operators.
 */
#include "probe/spec/scan.h"

#include <string.h>

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"

enum {
	MOST_BRACKETS = 256
};

struct scanner {
	const char *start;
	const char *at;
	GString *literal;
	GString *pattern;
	char closers[MOST_BRACKETS];
	unsigned depth;
};

void scanned_name_clear(struct scanned_name *name)
{
	g_free(name->literal);
	g_free(name->pattern);
	g_free(name->typed);
}

/* Takes @length bytes that stand for themselves. */
static void take_literal(struct scanner *scanner, size_t length)
{
	for (; length; length--) {
		char byte = *scanner->at++;
		if (strchr("*?[\\", byte))
			g_string_append_c(scanner->pattern, '\\');
		g_string_append_c(scanner->pattern, byte);
		g_string_append_c(scanner->literal, byte);
	}
}

static void take_wildcard(struct scanner *scanner)
{
	g_string_append_c(scanner->pattern, *scanner->at);
	g_string_append_c(scanner->literal, *scanner->at++);
}

/* The length of @word at @at if no more of a word follows it, or 0. */
static size_t word_length(const char *at, const char *word)
{
	return g_str_has_prefix(at, word) && !is_word_byte(at[strlen(word)]) ? strlen(word) : 0;
}

static size_t operator_sign_length(const char *at)
{
	/* Longest first. The blank in "operator< <int>" is the demangler's. */
	static const char *const signs[] = {
		"->*", "<=>", "<<=", ">>=", "\"\" ", "\"\"", "()", "[]", "->",
		"++",  "--",  "<<",  ">>",  "<=",    ">=",   "==", "!=", "&&",
		"||",  "+=",  "-=",  "*=",  "/=",    "%=",   "^=", "&=", "|=",
	};
	size_t length = *at && strchr("+-*/%^&|~!=<>,", *at);
	for (size_t i = 0; i < G_N_ELEMENTS(signs) && length < 2; i++)
		if (g_str_has_prefix(at, signs[i]))
			length = strlen(signs[i]);
	if (!length || g_str_has_prefix(at, "%return"))
		return 0;
	/* In operator++4 the last + starts an offset. */
	if (at[length - 1] == '+' && g_ascii_isdigit(at[length]))
		return length - 1;
	return length + (at[length - 1] == '<' && g_str_has_prefix(at + length, " <"));
}

/* The type in "operator char const*() const", or else one word. */
static size_t conversion_length(const char *at)
{
	size_t length = 0;
	while (is_word_byte(at[length]) || (at[length] && strchr(" *&:<>,", at[length])))
		length++;
	if (g_str_has_prefix(at + length, "()"))
		return length;
	for (length = 0; is_word_byte(at[length]);)
		length++;
	return length;
}

/* The length of the C++ operator's name at the cursor, or 0. */
static size_t operator_length(const struct scanner *scanner)
{
	const char *at = scanner->at;
	size_t keyword = word_length(at, "operator");
	if (!keyword || (at > scanner->start && is_word_byte(at[-1])))
		return 0;
	const char *rest = at + keyword;
	if (*rest != ' ')
		return keyword + operator_sign_length(rest);
	size_t word = word_length(rest + 1, "new") + word_length(rest + 1, "delete");
	if (word)
		return keyword + 1 + word + (g_str_has_prefix(rest + 1 + word, "[]") ? 2 : 0);
	/* A C function may be called "operator", and then arguments follow the blank. */
	if (at == scanner->start || at[-1] != ':')
		return keyword;
	size_t length = is_word_byte(rest[1]) ? conversion_length(rest + 1)
					      : operator_sign_length(rest + 1);
	return keyword + (length ? length + 1 : 0);
}

/* The " const", " &&" or " [clone .cold]" that may follow a parameter list. */
static size_t qualifier_length(const char *at)
{
	if (*at != ' ')
		return 0;
	at++;
	size_t length = word_length(at, "const") + word_length(at, "volatile") +
			word_length(at, "noexcept") + MIN(strspn(at, "&"), 2);
	if (g_str_has_prefix(at, "[clone ") && strchr(at, ']'))
		length = strcspn(at, "]") + 1;
	return length && at[length] != '=' ? length + 1 : 0;
}

static bool ends_name(const char *at)
{
	/* Go writes a dot in a package's path as %2e. */
	if (*at == '%')
		return !g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]);
	return is_token_end(*at) || strchr(":;@+=", *at);
}

static bool open_bracket(struct scanner *scanner, char closer, GError **error)
{
	if (scanner->depth == MOST_BRACKETS)
		return error_set(error, ERROR_LIMIT, "a name may nest at most %d brackets",
				 MOST_BRACKETS);
	bool outermost = !scanner->depth;
	bool is_class = outermost && closer == ']' && !g_str_has_prefix(scanner->at, "[abi:");
	scanner->closers[scanner->depth++] = closer;
	if (is_class)
		take_wildcard(scanner);
	else
		take_literal(scanner, 1);
	/* Elsewhere in brackets a * is a pointer, but f(*) and vector<*> can only be globs. */
	if (outermost && closer != ']' && scanner->at[0] == '*' && scanner->at[1] == closer)
		take_wildcard(scanner);
	return true;
}

static bool close_bracket(struct scanner *scanner, GError **error)
{
	char byte = *scanner->at;
	/* A < that is still open was a comparison: f<(1<2)>. */
	while (scanner->depth && byte != '>' && scanner->closers[scanner->depth - 1] == '>')
		scanner->depth--;
	if (scanner->depth && scanner->closers[scanner->depth - 1] == byte)
		scanner->depth--;
	else if (byte != '>')
		return error_set(error, ERROR_USAGE, "the %c in '%.*s' closes nothing", byte,
				 (int)(scanner->at - scanner->start + 1), scanner->start);
	take_literal(scanner, 1);
	for (size_t length;
	     byte == ')' && !scanner->depth && (length = qualifier_length(scanner->at));)
		take_literal(scanner, length);
	return true;
}

static bool take_element(struct scanner *scanner, GError **error)
{
	static const char openers[] = "(<[{";
	static const char closers[] = ")>]}";
	const char *at = scanner->at;
	size_t length = operator_length(scanner);
	if (g_str_has_prefix(at, "::") || g_str_has_prefix(at, "->"))
		length = 2;
	if (*at == '\\') {
		if (!at[1])
			return error_set(error, ERROR_USAGE, "nothing follows the \\ in '%s'",
					 scanner->start);
		scanner->at++;
		length = 1;
	}
	const char *opener = strchr(openers, *at);
	if (length)
		take_literal(scanner, length);
	else if (opener)
		return open_bracket(scanner, closers[opener - openers], error);
	else if (strchr(closers, *at))
		return close_bracket(scanner, error);
	else if (!scanner->depth && (*at == '*' || *at == '?'))
		take_wildcard(scanner);
	else
		take_literal(scanner, 1);
	return true;
}

static bool take_name(struct scanner *scanner, GError **error)
{
	while (*scanner->at &&
	       (scanner->depth || g_str_has_prefix(scanner->at, "::") || !ends_name(scanner->at)))
		if (!take_element(scanner, error))
			return false;
	if (!scanner->depth)
		return true;
	error_set(error, ERROR_USAGE, "a %c is missing in '%s'",
		  scanner->closers[scanner->depth - 1], scanner->start);
	return error_hint(error, "Put a name in double quotes to have it taken as it stands.");
}

bool scan_function(const char **at, struct scanned_name *name, GError **error)
{
	const char *start = *at;
	if (*start == '"') {
		name->quoted = true;
		name->literal = scan_quoted(at, error);
		if (!name->literal)
			return false;
	} else {
		g_autoptr(GString) literal = g_string_new(NULL);
		g_autoptr(GString) pattern = g_string_new(NULL);
		struct scanner scanner = {
			.start = start, .at = start, .literal = literal, .pattern = pattern
		};
		if (!take_name(&scanner, error))
			return false;
		*at = scanner.at;
		name->literal = g_strdup(literal->str);
		name->pattern = glob_is_pattern(pattern->str) ? g_strdup(pattern->str) : NULL;
	}
	name->typed = g_strndup(start, (gsize)(*at - start));
	return true;
}

bool sign_is_in_operator(const char *text, const char *sign)
{
	while (sign > text && strchr("!*/&|^>-", sign[-1]))
		sign--;
	while (sign > text && is_word_byte(sign[-1]))
		sign--;
	return word_length(sign, "operator");
}

bool scanned_name_may_be_file(const struct scanned_name *name)
{
	static const char *const clones[] = {
		".isra", ".part", ".constprop", ".cold", ".lto_priv", ".llvm", ".localalias",
	};
	const char *text = name->literal;
	if (name->quoted || !strpbrk(text, "./") || strpbrk(text, "(<:"))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(clones); i++) {
		const char *suffix = strstr(text, clones[i]);
		if (suffix && word_length(suffix, clones[i]) && !strchr(suffix, '/'))
			return false;
	}
	return true;
}
