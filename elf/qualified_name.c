#include "elf/qualified_name.h"

#include <string.h>

#include "elf/type_spelling.h"

/* How deep Rust's <<A as B>::C as D> is followed. */
enum {
	IMPL_DEPTH_MOST = 8
};

/* A piece of the text; `start` is NULL if it is absent. */
struct span {
	const char *start;
	size_t length;
};

/* What stands between two "::". */
struct part {
	char *identifier;  /* NULL for an impl. */
	struct span impl;  /* Rust's <Type as Trait>, inside the brackets. */
	struct span tags;  /* [abi:cxx11] */
	struct span types; /* Template arguments, with the brackets. */
	struct span parameters;
	struct span qualifiers;
};

struct qualified_name {
	char *text;
	struct span special; /* "non-virtual thunk to ": not the function itself. */
	bool is_rooted;
	GArray *parts; /* Empty if the text makes no sense. */
	const char *suffix;
};

/* Longest first. */
static const char *const operators[] = {
	"<<=", ">>=", "<=>", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
	"++",  "--",  "->",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+",  "-",  "*",
	"/",   "%",   "&",   "|",   "^",  "~",	"!",  "=",  "<",  ">",	",",  NULL,
};

static bool is_identifier_char(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c == '.' || (c & 0x80);
}

static const char *skip_blanks(const char *at)
{
	while (g_ascii_isspace(*at))
		at++;
	return at;
}

static const char *skip_identifier(const char *at)
{
	while (is_identifier_char(*at))
		at++;
	return at;
}

static bool starts_with_word(const char *at, const char *word)
{
	return g_str_has_prefix(at, word) && !is_identifier_char(at[strlen(word)]);
}

/* Past the bracket that closes the one at @at; NULL if none does. */
static const char *skip_brackets(const char *at)
{
	bool is_angled = *at == '<';
	int depth = 0;
	int angles = 0;
	for (; *at; at++) {
		depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
		/* In other brackets these may be operators, and in "->" never a bracket. */
		if (is_angled && !depth)
			angles += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (depth <= 0 && !angles)
			return at + 1;
	}
	return NULL;
}

static struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, (size_t)(end - start) };
}

static const char *read_operator_sign(const char *at, GString *identifier)
{
	for (const char *const *sign = operators; *sign; sign++) {
		if (!g_str_has_prefix(at, *sign))
			continue;
		/* clang names an instance of operator< "operator<<int>". */
		if (g_str_equal(*sign, "<<") && is_identifier_char(at[2]))
			continue;
		g_string_append(identifier, *sign);
		return at + strlen(*sign);
	}
	return NULL;
}

/* new[], a literal's suffix, or the type of a conversion. */
static const char *read_operator_words(const char *start, GString *identifier)
{
	const char *at = start;
	while (at && *at && *at != '(' && *at != '@' && !g_str_has_prefix(at, "[abi:"))
		at = *at == '<' ? skip_brackets(at) : at + 1;
	if (!at)
		return NULL;
	g_autoptr(GPtrArray) words = type_spelling_split(start, (size_t)(at - start));
	for (guint i = 0; i < words->len; i++) {
		const char *word = words->pdata[i];
		if (is_identifier_char(*word) &&
		    is_identifier_char(identifier->str[identifier->len - 1]))
			g_string_append_c(identifier, ' ');
		g_string_append(identifier, word);
	}
	return at;
}

static const char *read_identifier(const char *at, GString *identifier)
{
	if (starts_with_word(at, "operator")) {
		g_string_append(identifier, "operator");
		at = skip_blanks(at + identifier->len);
		const char *end = read_operator_sign(at, identifier);
		return end ? end : read_operator_words(at, identifier);
	}
	if (*at == '~') {
		g_string_append_c(identifier, '~');
		at = skip_blanks(at + 1);
	}
	bool is_bracketed = *at == '{' || g_str_has_prefix(at, "(anonymous");
	const char *end = is_bracketed ? skip_brackets(at) : skip_identifier(at);
	if (!end || end == at)
		return NULL;
	g_string_append_len(identifier, at, end - at);
	return end;
}

static const char *skip_qualifiers(const char *at)
{
	for (;;) {
		at = skip_blanks(at);
		if (*at == '&')
			at++;
		else if (starts_with_word(at, "const") || starts_with_word(at, "volatile"))
			at = skip_identifier(at);
		else
			return at;
	}
}

/* Rust writes the arguments of a function as f::<T>. */
static const char *skip_turbofish(const char *at)
{
	return g_str_has_prefix(at, "::<") && !starts_with_word(at + 3, "impl") ? at + 2 : at;
}

static const char *read_decorations(const char *at, struct part *part)
{
	const char *start = at = skip_blanks(at);
	while (at && g_str_has_prefix(at, "[abi:"))
		at = skip_brackets(at);
	if (!at)
		return NULL;
	if (at != start)
		part->tags = span_between(start, at);

	start = at = skip_turbofish(skip_blanks(at));
	if (*at == '<') {
		if (!(at = skip_brackets(at)))
			return NULL;
		part->types = span_between(start, at);
	}

	start = at = skip_blanks(at);
	if (*at != '(' || g_str_has_prefix(at, "(anonymous namespace)"))
		return at;
	if (!(at = skip_brackets(at)))
		return NULL;
	part->parameters = span_between(start + 1, at - 1);
	start = skip_blanks(at);
	at = skip_qualifiers(start);
	if (at != start)
		part->qualifiers = span_between(start, at);
	return at;
}

static const char *read_part(const char *at, struct part *part)
{
	if (*at == '<') {
		const char *end = skip_brackets(at);
		if (end)
			part->impl = span_between(at + 1, end - 1);
		return end ? skip_blanks(end) : NULL;
	}
	GString *identifier = g_string_new(NULL);
	at = read_identifier(at, identifier);
	/* Symbols of the older Rust scheme do not number closures, but DWARF does. */
	if (g_str_equal(identifier->str, "{{closure}}"))
		g_string_assign(identifier, "{closure}");
	part->identifier = g_string_free(identifier, FALSE);
	return at ? read_decorations(at, part) : NULL;
}

static const char *read_special(qualified_name *name, const char *start)
{
	const char *at = start;
	while (g_ascii_isalpha(*at) || *at == '-' || *at == ' ') {
		if (g_str_has_prefix(at, " to ") || g_str_has_prefix(at, " for ")) {
			name->special = span_between(start, strchr(at + 1, ' '));
			return skip_blanks(start + name->special.length);
		}
		at++;
	}
	return start;
}

static bool read_parts(qualified_name *name)
{
	const char *at = read_special(name, skip_blanks(name->text));
	name->is_rooted = g_str_has_prefix(at, "::");
	if (name->is_rooted)
		at += 2;
	for (;;) {
		struct part part = { 0 };
		at = read_part(skip_blanks(at), &part);
		g_array_append_val(name->parts, part);
		if (!at)
			return false;
		if (!*at || *at == '@' || g_str_has_prefix(at, "[clone ")) {
			name->suffix = at;
			return part.identifier;
		}
		if (g_str_has_prefix(at, "::")) {
			at += 2;
		} else if (!part.parameters.start) {
			/* All so far was a return type, as c++filt prints for a template. */
			g_array_set_size(name->parts, 0);
			at += strspn(at, "*& ");
		} else {
			return false;
		}
	}
}

static void part_clear(void *part)
{
	g_free(((struct part *)part)->identifier);
}

qualified_name *qualified_name_parse(const char *text)
{
	qualified_name *name = g_new0(qualified_name, 1);
	name->text = g_strdup(text);
	name->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	g_array_set_clear_func(name->parts, part_clear);
	if (!read_parts(name))
		g_array_set_size(name->parts, 0);
	return name;
}

void qualified_name_free(qualified_name *name)
{
	if (!name)
		return;
	g_array_unref(name->parts);
	g_free(name->text);
	g_free(name);
}

static const struct part *part_at(const qualified_name *name, guint index)
{
	return &g_array_index(name->parts, struct part, index);
}

static const char *identifier_key(const char *identifier)
{
	return g_str_has_prefix(identifier, "{closure#") ? "{closure}" : identifier;
}

char *qualified_name_key(const char *text)
{
	if (!*skip_identifier(text))
		return g_strdup(text);
	g_autoptr(qualified_name) name = qualified_name_parse(text);
	if (!name->parts->len)
		return g_strdup(text);
	return g_strdup(identifier_key(part_at(name, name->parts->len - 1)->identifier));
}

const char *qualified_name_scope(const qualified_name *name)
{
	return name->parts->len > 1 ? part_at(name, name->parts->len - 2)->identifier : NULL;
}

/* What was not typed matches anything. */
static bool span_matches(struct span typed, struct span full)
{
	if (!typed.start || !full.start)
		return !typed.start;
	g_autoptr(GPtrArray) typed_words = type_spelling_split(typed.start, typed.length);
	g_autoptr(GPtrArray) full_words = type_spelling_split(full.start, full.length);
	return type_spelling_matches(typed_words, full_words);
}

static bool part_matches(const struct part *typed, const struct part *full)
{
	if (!typed->identifier || !full->identifier)
		return !typed->identifier && span_matches(typed->impl, full->impl);
	return (g_str_equal(typed->identifier, full->identifier) ||
		g_str_equal(typed->identifier, identifier_key(full->identifier))) &&
	       span_matches(typed->tags, full->tags) && span_matches(typed->types, full->types) &&
	       span_matches(typed->parameters, full->parameters) &&
	       span_matches(typed->qualifiers, full->qualifiers);
}

/* Scopes that nobody writes in source. */
static bool part_is_implied(const struct part *part)
{
	const char *identifier = part->identifier;
	return !identifier || g_str_has_prefix(identifier, "(anonymous") ||
	       g_str_has_prefix(identifier, "{impl#") || g_str_equal(identifier, "__cxx11") ||
	       g_str_equal(identifier, "__1");
}

static bool scopes_match(const qualified_name *typed, guint count, const qualified_name *full,
			 guint full_count, unsigned depth);

static bool type_matches(const qualified_name *typed, guint count, const char *text, unsigned depth)
{
	text += strspn(text, "& ");
	if (starts_with_word(text, "mut") || starts_with_word(text, "dyn"))
		text = skip_identifier(text);
	g_autoptr(qualified_name) type = qualified_name_parse(text);
	return scopes_match(typed, count, type, type->parts->len, depth + 1);
}

/* @impl is "Type", "Type as Trait", "impl Type" or "impl Trait for Type". Either name will do. */
static bool impl_matches(const qualified_name *typed, guint count, struct span impl, unsigned depth)
{
	g_autofree char *text = g_strndup(impl.start, impl.length);
	char *first = text + (starts_with_word(text, "impl") ? strlen("impl") : 0);
	for (char *at = first; *at;) {
		if (g_str_has_prefix(at, " as ") || g_str_has_prefix(at, " for ")) {
			if (type_matches(typed, count, at + 1 + strcspn(at + 1, " "), depth))
				return true;
			*at = 0;
			break;
		}
		at = *at == '<' ? (char *)skip_brackets(at) : at + 1;
		if (!at)
			break;
	}
	return type_matches(typed, count, first, depth);
}

/* Whether the first @count parts of @typed end the first @full_count parts of @full. */
static bool scopes_match(const qualified_name *typed, guint count, const qualified_name *full,
			 guint full_count, unsigned depth)
{
	for (; full_count; full_count--) {
		const struct part *theirs = part_at(full, full_count - 1);
		if (!count) {
			if (typed->is_rooted && !part_is_implied(theirs))
				return false;
			continue;
		}
		const struct part *mine = part_at(typed, count - 1);
		bool is_crate = count == 1 && full_count == 1 && typed->parts->len > 1 &&
				theirs->identifier && !g_strcmp0(mine->identifier, "crate");
		if (is_crate || part_matches(mine, theirs))
			count--;
		else if (count == typed->parts->len || !part_is_implied(theirs))
			return false;
		else if (theirs->impl.start && depth < IMPL_DEPTH_MOST &&
			 impl_matches(typed, count, theirs->impl, depth))
			return true;
	}
	return !count;
}

bool qualified_name_matches(const qualified_name *typed, const char *demangled)
{
	if (g_str_equal(typed->text, demangled))
		return true;
	if (!typed->parts->len)
		return false;

	g_autoptr(qualified_name) full = qualified_name_parse(demangled);
	if (!full->parts->len || !typed->special.start != !full->special.start ||
	    !span_matches(typed->special, full->special))
		return false;
	if (*typed->suffix && g_strcmp0(typed->suffix, full->suffix) != 0)
		return false;
	return scopes_match(typed, typed->parts->len, full, full->parts->len, 0);
}
