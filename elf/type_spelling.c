#include "elf/type_spelling.h"

#include <string.h>

/* Names that never reach a symbol, with what stands there on 64-bit Linux. */
static const struct {
	const char *name;
	const char *words;
} aliases[] = {
	{ "string", "basic_string < char >" },
	{ "string_view", "basic_string_view < char >" },
	{ "istream", "basic_istream < char >" },
	{ "ostream", "basic_ostream < char >" },
	{ "iostream", "basic_iostream < char >" },
	{ "size_t", "unsigned long" },
	{ "ssize_t", "long" },
	{ "int8_t", "signed char" },
	{ "int16_t", "short" },
	{ "int32_t", "int" },
	{ "int64_t", "long" },
	{ "uint8_t", "unsigned char" },
	{ "uint16_t", "unsigned short" },
	{ "uint32_t", "unsigned int" },
	{ "uint64_t", "unsigned long" },
};

static const char *const builtin_words[] = { "unsigned", "signed", "long",   "short",
					     "int",	 "char",   "double", NULL };
static const char *const idle_words[] = { "struct", "class", "union", "enum", "typename", NULL };
static const char *const inline_namespaces[] = { "__cxx11", "__1", NULL };

static const char *word_at(const GPtrArray *words, guint index)
{
	return index < words->len ? words->pdata[index] : "";
}

static bool word_is(const GPtrArray *words, guint index, const char *text)
{
	return g_str_equal(word_at(words, index), text);
}

static bool is_word_char(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80);
}

static void add_word(GPtrArray *words, const char *word)
{
	g_ptr_array_add(words, g_strdup(word));
}

static void drop_last(GPtrArray *words, guint count)
{
	g_ptr_array_set_size(words, (gint)(words->len - count));
}

static bool add_alias(GPtrArray *words, const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
		if (!g_str_equal(word, aliases[i].name))
			continue;
		g_auto(GStrv) parts = g_strsplit(aliases[i].words, " ", -1);
		bool is_builtin = g_strv_contains(builtin_words, parts[0]);
		if (word_is(words, words->len - 1, "::")) {
			if (!word_is(words, words->len - 2, "std"))
				return false;
			if (is_builtin)
				drop_last(words, 2);
		}
		for (char **part = parts; *part; part++)
			add_word(words, *part);
		return true;
	}
	return false;
}

static void add_token(GPtrArray *words, char *word)
{
	if (g_ascii_isdigit(*word))
		word[strcspn(word, "ulUL")] = 0;
	if (g_str_equal(word, "::") &&
	    g_strv_contains(inline_namespaces, word_at(words, words->len - 1)))
		drop_last(words, 1);
	else if (!g_strv_contains(idle_words, word) && !add_alias(words, word))
		add_word(words, word);
}

static GPtrArray *tokenize(const char *text, size_t size)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	for (size_t at = 0, length; at < size; at += length) {
		length = 1;
		if (g_ascii_isspace(text[at]))
			continue;
		while (is_word_char(text[at]) && at + length < size &&
		       is_word_char(text[at + length]))
			length++;
		if (text[at] == ':' && at + 1 < size && text[at + 1] == ':')
			length = 2;
		g_autofree char *word = g_strndup(text + at, length);
		add_token(words, word);
	}
	return words;
}

/* A run such as `long const unsigned int`, whose order does not matter. */
struct specifiers {
	bool is_const, is_volatile, is_unsigned, is_signed, is_builtin;
	unsigned longs;
	const char *base; /* short, char or double. */
};

static guint specifiers_read(const GPtrArray *words, guint at, struct specifiers *found)
{
	for (;; at++) {
		const char *word = word_at(words, at);
		if (g_str_equal(word, "const"))
			found->is_const = true;
		else if (g_str_equal(word, "volatile"))
			found->is_volatile = true;
		else if (g_strv_contains(builtin_words, word))
			found->is_builtin = true;
		else
			return at;
		found->is_unsigned |= g_str_equal(word, "unsigned");
		found->is_signed |= g_str_equal(word, "signed");
		found->longs += g_str_equal(word, "long");
		if (g_str_equal(word, "short") || g_str_equal(word, "char") ||
		    g_str_equal(word, "double"))
			found->base = word;
	}
}

static void add_builtin(GPtrArray *out, const struct specifiers *found)
{
	if (found->is_unsigned)
		add_word(out, "unsigned");
	if (found->is_signed && !g_strcmp0(found->base, "char"))
		add_word(out, "signed");
	for (unsigned i = 0; i < found->longs; i++)
		add_word(out, "long");
	if (found->base || !found->longs)
		add_word(out, found->base ? found->base : "int");
}

/* The index after the template arguments that start at @at, or @at if none do. */
static guint skip_arguments(const GPtrArray *words, guint at)
{
	if (!word_is(words, at, "<"))
		return at;
	int depth = 0;
	do {
		depth += word_is(words, at, "<") - word_is(words, at, ">");
		at++;
	} while (depth && at < words->len);
	return at;
}

/* The index after the scoped name that starts at @at. */
static guint skip_name(const GPtrArray *words, guint at)
{
	while (is_word_char(*word_at(words, at))) {
		at = skip_arguments(words, at + 1);
		if (!word_is(words, at, "::"))
			break;
		at++;
	}
	return at;
}

enum {
	DUE_CONST = 1,
	DUE_VOLATILE = 2
};

GPtrArray *type_spelling_split(const char *text, size_t length)
{
	g_autoptr(GPtrArray) words = tokenize(text, length);
	/* Qualifiers go after the type that they qualify; these wait for each word. */
	g_autofree guint8 *due = g_new0(guint8, words->len + 1);
	GPtrArray *out = g_ptr_array_new_with_free_func(g_free);
	for (guint at = 0;;) {
		if (due[at] & DUE_CONST)
			add_word(out, "const");
		if (due[at] & DUE_VOLATILE)
			add_word(out, "volatile");
		if (at == words->len)
			break;

		struct specifiers found = { 0 };
		guint next = specifiers_read(words, at, &found);
		if (next == at) {
			add_word(out, words->pdata[at++]);
			continue;
		}
		if (found.is_builtin)
			add_builtin(out, &found);
		due[found.is_builtin ? next : skip_name(words, next)] |=
			(found.is_const ? DUE_CONST : 0) | (found.is_volatile ? DUE_VOLATILE : 0);
		at = next;
	}
	if (out->len == 1 && word_is(out, 0, "void"))
		drop_last(out, 1);
	return out;
}

/* The index after one outer scope that starts at @at, or @at if none does. */
static guint skip_scope(const GPtrArray *words, guint at)
{
	guint end = at;
	if (word_is(words, at, "(") && word_is(words, at + 1, "anonymous"))
		end = at + 4;
	else if (is_word_char(*word_at(words, at)))
		end = skip_arguments(words, at + 1);
	return word_is(words, end, "::") ? end + 1 : at;
}

/* The index of the `>` after arguments such as `, std::allocator<int>`, else @at. */
static guint skip_defaults(const GPtrArray *words, guint at)
{
	guint end = at;
	while (word_is(words, end, ",") && word_is(words, end + 1, "std"))
		end = skip_name(words, end + 1);
	return word_is(words, end, ">") ? end : at;
}

bool type_spelling_matches(const GPtrArray *typed, const GPtrArray *full)
{
	guint mine = 0;
	for (guint theirs = 0, next; theirs < full->len; theirs = next) {
		const char *word = word_at(typed, mine);
		if (word_is(full, theirs, word)) {
			mine++;
			next = theirs + 1;
		} else if (word_is(full, theirs, "<")) {
			next = skip_arguments(full, theirs);
		} else if (g_str_equal(word, ">")) {
			next = skip_defaults(full, theirs);
		} else {
			next = word_is(typed, mine - 1, "::") ? theirs : skip_scope(full, theirs);
		}
		if (next == theirs)
			return false;
	}
	return mine == typed->len;
}
