#include "trace/why/statement.h"

static const struct token *token_at(const function_text *text, guint index)
{
	static const struct token none = { .text = "" };
	return index < text->tokens->len ? &g_array_index(text->tokens, struct token, index)
					 : &none;
}

static bool is_any(const struct token *word, const char *const *texts)
{
	while (*texts && !token_is(word, *texts))
		texts++;
	return *texts;
}
#define IS_ANY(word, ...) is_any(word, (const char *const[]){ __VA_ARGS__, NULL })

static guint find_end(const function_text *text, guint first)
{
	const struct token *start = token_at(text, first);
	bool is_test = IS_ANY(start, "if", "while", "for", "switch");
	bool is_label = token_is(start, "case") || (token_is(token_at(text, first + 1), ":") &&
						    !token_is(token_at(text, first + 2), ":"));
	int depth = 0;
	guint at = first;
	for (; at + 1 < text->tokens->len; at++) {
		const struct token *word = token_at(text, at), *next = token_at(text, at + 1);
		depth += token_is(word, "(") - token_is(word, ")");
		/* A macro may stand for the head of a loop. */
		bool ends_head = token_is(word, ")") &&
				 (is_test || token_is(next, "{") || IS_ANY(next, "if", "return"));
		if (depth <= 0 && (ends_head || token_is(word, is_label ? ":" : ";")))
			break;
	}
	return at;
}

function_text *function_text_new(const GPtrArray *lines, unsigned declared)
{
	g_autoptr(GArray) used = g_array_new(FALSE, FALSE, sizeof(spot));
	guint body;
	GArray *tokens = lines && declared && declared <= lines->len
				 ? tokens_of_function(lines, declared, used, &body)
				 : NULL;
	if (!tokens)
		return NULL;
	function_text *text = g_new(function_text, 1);
	*text = (function_text){ lines, tokens, g_array_new(FALSE, FALSE, sizeof(struct phrase)),
				 outline_parse(lines, declared, "", used) };
	for (guint at = body; at < tokens->len; at++) {
		if (IS_ANY(token_at(text, at), "{", "}", ";", "else", "do"))
			continue;
		struct phrase added = { at, find_end(text, at) };
		if (!token_is(token_at(text, added.last), ":"))
			g_array_append_val(text->phrases, added);
		at = added.last;
	}
	return text;
}

void function_text_free(function_text *text)
{
	if (!text)
		return;
	g_array_unref(text->tokens);
	g_array_unref(text->phrases);
	outline_free(text->shape);
	g_free(text);
}

bool function_text_mentions(const function_text *text, const char *name)
{
	for (guint i = 0; i < text->tokens->len; i++)
		if (token_is(token_at(text, i), name))
			return true;
	return false;
}

bool function_text_sees_static(const function_text *text, const char *name)
{
	g_autofree char *pattern = g_strconcat("^static\\b[^=]*\\b", name, "\\b", NULL);
	for (guint i = 0; i < text->lines->len; i++)
		if (strstr(text->lines->pdata[i], name) &&
		    g_regex_match_simple(pattern, text->lines->pdata[i], G_REGEX_RAW, 0) &&
		    !g_str_has_suffix(text->lines->pdata[i], ")") &&
		    !g_str_has_suffix(text->lines->pdata[i], ","))
			return true;
	return false;
}

unsigned phrase_first_line(const function_text *text, const struct phrase *one)
{
	return spot_line(token_at(text, one->first)->at);
}

unsigned phrase_last_line(const function_text *text, const struct phrase *one)
{
	return spot_line(token_at(text, one->last)->at);
}

const struct phrase *function_text_find(const function_text *text, unsigned line)
{
	for (guint i = 0; i < text->phrases->len; i++) {
		const struct phrase *one = &g_array_index(text->phrases, struct phrase, i);
		if (phrase_first_line(text, one) <= line && line <= phrase_last_line(text, one))
			return one;
	}
	return NULL;
}

bool phrase_uses(const function_text *text, const struct phrase *one, const char *name)
{
	if (IS_ANY(token_at(text, one->first), "if", "while", "for", "switch"))
		return false;
	for (guint i = one->first; i <= one->last; i++)
		if (token_is(token_at(text, i), name))
			return true;
	return false;
}

const struct phrase *phrase_find_guard(const function_text *text, const struct phrase *one)
{
	guint own = text->shape ? outline_find(text->shape, token_at(text, one->first)->at)
				: NO_STATEMENT;
	guint test = own == NO_STATEMENT ? own : outline_statement(text->shape, own)->test;
	return test == NO_STATEMENT
		       ? NULL
		       : function_text_find(text,
					    spot_line(outline_statement(text->shape, test)->start));
}

static bool tokens_equal(const struct token *left, const struct token *right)
{
	return left->length == right->length && !memcmp(left->text, right->text, left->length);
}

const struct phrase *phrase_find_check(const function_text *text, const struct phrase *one)
{
	const struct phrase *next = one + 1;
	if (!token_is(token_at(text, one->first + 1), "=") ||
	    !token_is(token_at(text, one->last + 1), "if"))
		return NULL;
	for (guint i = next->first; i <= next->last; i++)
		if (tokens_equal(token_at(text, i), token_at(text, one->first)))
			return next;
	return NULL;
}

bool phrase_retries(const function_text *text, const struct phrase *one)
{
	if (!token_is(token_at(text, one->first), "if") ||
	    !token_is(token_at(text, one->last + 1), "goto"))
		return false;
	for (guint i = 0; i < one->first; i++)
		if (tokens_equal(token_at(text, i), token_at(text, one->last + 2)) &&
		    token_is(token_at(text, i + 1), ":"))
			return true;
	return false;
}

/* How many tokens the `.` or `->` at @index has; 0 if there is none. */
static guint measure_access(const function_text *text, guint index)
{
	if (token_is(token_at(text, index), "."))
		return 1;
	return token_is(token_at(text, index), "-") && token_is(token_at(text, index + 1), ">") ? 2
												: 0;
}

GPtrArray *phrase_list_variables(const function_text *text, const struct phrase *one)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	for (guint at = one->first; at <= one->last; at++) {
		if (!token_is_name(token_at(text, at)) || measure_access(text, at - 1) == 1 ||
		    measure_access(text, at - 2) == 2)
			continue;
		guint last = at;
		for (guint length; (length = measure_access(text, last + 1)) &&
				   token_is_name(token_at(text, last + 1 + length));)
			last += length + 1;
		g_autoptr(GString) name = g_string_new(NULL);
		for (guint i = at; i <= last; i++)
			g_string_append_len(name, token_at(text, i)->text,
					    token_at(text, i)->length);
		bool is_assigned = token_is(token_at(text, last + 1), "=") &&
				   !token_is(token_at(text, last + 2), "=");
		if (!token_is(token_at(text, last + 1), "(") && !is_assigned &&
		    !g_ptr_array_find_with_equal_func(found, name->str, g_str_equal, NULL))
			g_ptr_array_add(found, g_strdup(name->str));
		at = last;
	}
	return found;
}

static bool phrases_equal(const function_text *text, const struct phrase *a, const struct phrase *b)
{
	bool is_equal = a->last - a->first == b->last - b->first;
	for (guint i = 0; is_equal && i <= a->last - a->first; i++)
		is_equal = tokens_equal(token_at(text, a->first + i), token_at(text, b->first + i));
	return is_equal;
}

const struct phrase *phrase_find_twin(const function_text *text, const struct phrase *one, int side)
{
	const struct phrase *all = (const void *)text->phrases->data;
	long index = one - all, other = index + 2L * side;
	if (other < 0 || MAX(index, other) + 1 >= text->phrases->len)
		return NULL;
	return token_is(token_at(text, one->first), "if") &&
			       token_is(token_at(text, all[other].first), "if") &&
			       phrases_equal(text, one + 1, &all[other + 1])
		       ? &all[other]
		       : NULL;
}
