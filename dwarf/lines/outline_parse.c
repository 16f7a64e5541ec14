/*
 * Finds the statements of a C or C++ function without its headers. Expressions are skipped by their
 * brackets, and macros stay as they are written: `NAME(...) STATEMENT` is taken for a loop, as
 * list_for_each() is one.
 *
 * Each parse function is given the statement that runs before its own, and returns the one that
 * runs last. Either is NO_STATEMENT where no path leads, as after a `return`.
 */
#include "dwarf/lines/outline.h"

#include <string.h>

enum {
	MAX_NESTING = 512
};

/* What the statements being read lie in. */
struct context {
	guint test, loop, breaks_to, continues_to, cases_of;
};

struct parser {
	outline *shape;
	const struct token *tokens;
	guint next, last; /* The last token closes the function. */
	const char *name;
	struct context around;
	GHashTable *labels; /* Junctions, by name. */
	bool has_default;
	bool has_failed;
	unsigned depth;
};

static const struct token *peek(const struct parser *parser, guint ahead)
{
	return &parser->tokens[MIN(parser->next + ahead, parser->last)];
}

static bool sees(const struct parser *parser, const char *text)
{
	return token_is(peek(parser, 0), text);
}

static bool take(struct parser *parser, const char *text)
{
	bool is_there = parser->next < parser->last && sees(parser, text);
	parser->next += is_there;
	return is_there;
}

static void expect(struct parser *parser, const char *text)
{
	parser->has_failed |= !take(parser, text);
}

static bool is_one_of(const struct token *token, const char *characters)
{
	return token->length == 1 && strchr(characters, *token->text);
}

static bool is_any(const struct token *token, const char *const *words)
{
	for (; *words; words++)
		if (token_is(token, *words))
			return true;
	return false;
}

#define IS_ANY(token, ...) is_any(token, (const char *[]){ __VA_ARGS__, NULL })

/* The first of @stops from token @from on that is outside all brackets, or the one that closes. */
static guint find_stop(const struct parser *parser, guint from, const char *stops)
{
	for (unsigned depth = 0; from < parser->last; from++) {
		const struct token *token = &parser->tokens[from];
		if (!depth && (is_one_of(token, stops) || is_one_of(token, ")]}")))
			break;
		depth += is_one_of(token, "([{");
		depth -= is_one_of(token, ")]}");
	}
	return MIN(from, parser->last);
}

static guint add_junction(struct parser *parser)
{
	return outline_add(parser->shape, &(struct statement){ STATEMENT_JUNCTION });
}

static bool is_doubled(const struct token *token, const char *characters)
{
	return is_one_of(token, characters) && token->text[1] == *token->text;
}

static void describe(struct parser *parser, guint first, guint end, struct statement *statement)
{
	statement->is_inert = statement->kind == STATEMENT_PLAIN;
	bool is_indirect = false, has_assigned = false;
	for (guint i = first; i < end; i++) {
		const struct token *token = &parser->tokens[i];
		bool assigns = is_one_of(token, "=") || is_doubled(token, "+-");
		statement->has_store |= statement->kind == STATEMENT_PLAIN && assigns &&
					is_indirect && !has_assigned;
		has_assigned |= assigns;
		is_indirect |=
			token_is(token, "[") || (token_is(token, "-") && token->text[1] == '>');
		bool calls = token_is_name(token) && token_is(token + 1, "(") &&
			     !IS_ANY(token, "if", "switch", "return", "sizeof", "while", "for");
		bool jumps = IS_ANY(token, "return", "goto", "break", "continue", "throw");
		statement->has_call |= calls;
		if (calls) {
			struct outline_call call = { parser->shape->statements->len,
						     text_hash(0, token->text, token->length) };
			g_array_append_val(parser->shape->calls, call);
		}
		statement->recurses |= calls && parser->name && token_is(token, parser->name);
		statement->has_choice |= is_one_of(token, "?{") || is_doubled(token, "&|");
		statement->is_jump |= jumps && i == first && !token_is(token, "return");
		statement->hides_jump |= jumps && i > first;
		statement->is_inert &=
			!calls && !jumps && !is_one_of(token, "=") && !is_doubled(token, "+-<>");
		statement->text_hash = text_hash(statement->text_hash, token->text, token->length);
		/* A coroutine is entered in its middle. */
		parser->has_failed |= IS_ANY(token, "co_await", "co_yield", "co_return");
	}
}

/* Makes a statement of the tokens before @end. */
static guint add_statement(struct parser *parser, enum statement_kind kind, guint from, guint end)
{
	const struct context *around = &parser->around;
	guint first = MIN(parser->next, parser->last);
	struct statement statement = {
		.kind = kind,
		.start = parser->tokens[first].at,
		.end = parser->tokens[CLAMP(end, first + 1, parser->last + 1) - 1].at,
		.test = around->test,
		.loop = around->loop,
		.outer_loop = around->loop,
		.breaks_to = around->breaks_to,
		.continues_to = around->continues_to,
		.is_first = from == around->test && from != NO_STATEMENT,
	};
	describe(parser, first, MIN(end, parser->last), &statement);
	parser->next = MIN(end, parser->last);
	parser->has_failed |= parser->shape->statements->len >= MAX_STATEMENTS;
	guint number = outline_add(parser->shape, &statement);
	outline_link(parser->shape, from, number);
	return number;
}

static guint join(struct parser *parser, guint one, guint other)
{
	if (one == NO_STATEMENT || other == NO_STATEMENT)
		return MIN(one, other);
	guint junction = add_junction(parser);
	outline_link(parser->shape, one, junction);
	outline_link(parser->shape, other, junction);
	return junction;
}

static guint parse_statement(struct parser *parser, guint from);

static guint parse_within(struct parser *parser, guint from, struct context inner)
{
	struct context outer = parser->around;
	parser->around = inner;
	guint last = parse_statement(parser, from);
	parser->around = outer;
	return last;
}

/* From the keyword to the bracket that closes its condition. */
static guint parse_test(struct parser *parser, guint from)
{
	guint open = find_stop(parser, parser->next, "(");
	parser->has_failed |= !token_is(&parser->tokens[open], "(");
	return add_statement(parser, STATEMENT_TEST, from, find_stop(parser, open + 1, "") + 1);
}

static guint parse_if(struct parser *parser, guint from)
{
	guint test = parse_test(parser, from);
	struct context inner = parser->around;
	inner.test = test;
	guint then = parse_within(parser, test, inner);
	return join(parser, then, take(parser, "else") ? parse_within(parser, test, inner) : test);
}

static guint parse_switch(struct parser *parser, guint from)
{
	guint test = parse_test(parser, from);
	outline_statement(parser->shape, test)->is_switch = true;
	struct context inner = parser->around;
	inner.test = inner.cases_of = test;
	inner.breaks_to = add_junction(parser);
	bool had_default = parser->has_default;
	parser->has_default = false;
	outline_link(parser->shape, parse_within(parser, NO_STATEMENT, inner), inner.breaks_to);
	if (!parser->has_default)
		outline_link(parser->shape, test, inner.breaks_to);
	parser->has_default = had_default;
	return inner.breaks_to;
}

static struct context loop_context(struct parser *parser, guint test)
{
	guint after = add_junction(parser);
	return (struct context){ test, test, after, add_junction(parser), parser->around.cases_of };
}

/* Whether the tokens before @end are just one of @words, or none. */
static bool condition_is(const struct parser *parser, guint end, const char *one, const char *other)
{
	return end == parser->next + 1 && (sees(parser, one) || sees(parser, other));
}

/* The test of a `for` or `while`, whose condition ends at the token @end. */
static struct context parse_loop_test(struct parser *parser, guint keyword, guint from, guint end)
{
	bool is_endless = end == parser->next || condition_is(parser, end, "1", "true");
	guint test = add_statement(parser, STATEMENT_TEST, from, end + 1);
	struct context inner = loop_context(parser, test);
	outline_statement(parser->shape, keyword)->test = test;
	outline_statement(parser->shape, test)->loop = test;
	outline_statement(parser->shape, test)->is_constant = is_endless;
	outline_statement(parser->shape, test)->breaks_to = inner.breaks_to;
	if (!is_endless)
		outline_link(parser->shape, test, inner.breaks_to);
	return inner;
}

static guint parse_loop(struct parser *parser, guint from)
{
	parser->has_failed |= !token_is(peek(parser, 1), "(");
	guint keyword = add_statement(parser, STATEMENT_KEYWORD, from, parser->next + 2);
	guint close = find_stop(parser, parser->next, "");
	guint before = keyword;
	guint stop = find_stop(parser, parser->next, ";");
	if (stop < close && find_stop(parser, stop + 1, ";") < close) {
		before = add_statement(parser, STATEMENT_PLAIN, keyword, stop + 1);
		stop = find_stop(parser, parser->next, ";");
	} else {
		stop = close;
	}
	struct context inner = parse_loop_test(parser, keyword, before, stop);
	guint step = inner.continues_to;
	if (parser->next <= close) {
		step = add_statement(parser, STATEMENT_PLAIN, step, close + 1);
		outline_statement(parser->shape, step)->loop = inner.loop;
		outline_statement(parser->shape, step)->test = inner.test;
	}
	outline_link(parser->shape, step, inner.test);
	outline_link(parser->shape, parse_within(parser, inner.test, inner), inner.continues_to);
	return inner.breaks_to;
}

/* Its test comes last, so a junction stands in for that while the body is read. */
static guint parse_do(struct parser *parser, guint from)
{
	guint keyword = add_statement(parser, STATEMENT_KEYWORD, from, parser->next + 1);
	guint top = add_junction(parser);
	outline_link(parser->shape, keyword, top);
	struct context inner = loop_context(parser, top);
	inner.test = parser->around.test;
	outline_link(parser->shape, parse_within(parser, top, inner), inner.continues_to);
	spot body_end = parser->tokens[parser->next - 1].at;
	bool has_brace = token_is(&parser->tokens[parser->next - 1], "}");
	parser->has_failed |= !sees(parser, "while");
	bool is_short = token_is(peek(parser, 3), ")");
	bool is_once = is_short && IS_ANY(peek(parser, 2), "0", "false");
	bool is_endless = is_short && IS_ANY(peek(parser, 2), "1", "true");
	guint test = parse_test(parser, inner.continues_to);
	expect(parser, ";");
	outline *shape = parser->shape;
	if (has_brace) /* clang puts the branch there. */
		g_array_index(shape->starts, spot, shape->starts->len - 1) = body_end;
	outline_statement(shape, test)->is_constant = is_once || is_endless;
	outline_statement(shape, test)->breaks_to = inner.breaks_to;
	outline_statement(shape, keyword)->test = test;
	for (guint i = top; i <= test; i++) {
		struct statement *inside = outline_statement(shape, i);
		if (inside->loop == top || i == test)
			inside->loop = is_once ? parser->around.loop : test;
		if (inside->outer_loop == top)
			inside->outer_loop = is_once ? parser->around.loop : test;
	}
	if (!is_once)
		outline_link(shape, test, top);
	if (!is_endless)
		outline_link(shape, test, inner.breaks_to);
	return inner.breaks_to;
}

static guint parse_macro_loop(struct parser *parser, guint from)
{
	guint test = parse_test(parser, from);
	struct context inner = loop_context(parser, test);
	outline_statement(parser->shape, test)->loop = test;
	outline_statement(parser->shape, test)->may_be_macro = true;
	outline_statement(parser->shape, test)->is_label = true; /* It may be a `case`. */
	guint last = parse_within(parser, test, inner);
	outline_link(parser->shape, last, inner.continues_to);
	outline_link(parser->shape, inner.continues_to, test);
	outline_link(parser->shape, inner.continues_to, inner.breaks_to);
	outline_link(parser->shape, test, inner.breaks_to);
	return inner.breaks_to;
}

static guint find_label(struct parser *parser, const struct token *token)
{
	char *name = g_strndup(token->text, token->length);
	guint junction = GPOINTER_TO_UINT(g_hash_table_lookup(parser->labels, name));
	if (!junction)
		junction = add_junction(parser);
	g_hash_table_insert(parser->labels, name, GUINT_TO_POINTER(junction));
	outline_statement(parser->shape, junction)->is_label = true;
	return junction;
}

static bool is_lone_colon(const struct token *token)
{
	return token_is(token, ":") && token->text[1] != ':' &&
	       !(token_is(token - 1, ":") && token[-1].text + 1 == token->text);
}

static guint parse_case(struct parser *parser, guint from)
{
	parser->has_default |= sees(parser, "default");
	while (parser->next < parser->last && !is_lone_colon(peek(parser, 0)))
		parser->next++;
	expect(parser, ":");
	return from == parser->around.cases_of ? from : join(parser, from, parser->around.cases_of);
}

static guint parse_jump(struct parser *parser, guint from)
{
	bool is_computed = sees(parser, "goto") && !token_is_name(peek(parser, 1));
	guint target = sees(parser, "break")	  ? parser->around.breaks_to
		       : sees(parser, "continue") ? parser->around.continues_to
		       : !sees(parser, "goto")	  ? OUTLINE_EXIT
		       : is_computed		  ? NO_STATEMENT
						  : find_label(parser, peek(parser, 1));
	guint number = add_statement(parser, STATEMENT_PLAIN, from,
				     find_stop(parser, parser->next, ";") + 1);
	outline_statement(parser->shape, number)->hides_jump |= is_computed;
	outline_link(parser->shape, number, target);
	return NO_STATEMENT;
}

static guint parse_block(struct parser *parser, guint from)
{
	while (!parser->has_failed) {
		if (peek(parser, 0)->may_follow_jump) {
			guint unread = outline_add(
				parser->shape,
				&(struct statement){ STATEMENT_JUNCTION, .may_be_macro = true,
						     .breaks_to = parser->around.breaks_to,
						     .continues_to = parser->around.continues_to });
			outline_link(parser->shape, from, unread);
			if (from == NO_STATEMENT)
				outline_link(parser->shape, parser->around.cases_of, unread);
			else
				from = unread;
		}
		if (sees(parser, "}"))
			break;
		from = parse_statement(parser, from);
	}
	return from;
}

/* Only the unwinder leads to a handler. */
static guint parse_try(struct parser *parser, guint from)
{
	guint last = parse_statement(parser, from);
	while (take(parser, "catch")) {
		expect(parser, "(");
		parser->next = find_stop(parser, parser->next, "");
		expect(parser, ")");
		last = join(parser, last, parse_statement(parser, NO_STATEMENT));
	}
	return last;
}

static bool starts_statement(const struct token *token)
{
	return token_is(token, "{") || IS_ANY(token, "if", "for", "while", "do", "switch", "return",
					      "goto", "break", "continue");
}

static guint parse_plain(struct parser *parser, guint from)
{
	guint first = parser->next;
	if (from == NO_STATEMENT) /* It may be a macro with a `case` in it. */
		from = parser->around.cases_of;
	bool is_named = token_is_name(peek(parser, 0));
	bool is_call = is_named && token_is(peek(parser, 1), "(");
	guint after = is_call ? MIN(find_stop(parser, first + 2, "") + 1, parser->last) : first + 1;
	const struct token *follower = &parser->tokens[after];
	/* The body of a macro that is a loop would be indented, or in braces. */
	bool is_beside = is_call && token_is_name(follower) &&
			 spot_column(follower->at) <= spot_column(peek(parser, 0)->at);
	if (is_call && !is_beside &&
	    !IS_ANY(peek(parser, 0), "__attribute__", "typeof", "__typeof__", "alignas",
		    "decltype") &&
	    (starts_statement(follower) || token_is_name(follower)) &&
	    !IS_ANY(follower, "case", "default", "else"))
		return parse_macro_loop(parser, from);
	/* A macro may bring its own semicolon. */
	bool is_bare = is_named &&
		       (is_beside || (starts_statement(follower) && !token_is(follower, "{")) ||
			IS_ANY(follower, "}", "case", "default", "else"));
	guint end = is_bare ? after : find_stop(parser, first, ";") + 1;
	if (!is_bare && !token_is(&parser->tokens[end - 1], ";"))
		parser->has_failed = true;
	guint number = add_statement(parser, STATEMENT_PLAIN, from, end);
	outline_statement(parser->shape, number)->may_be_macro =
		is_bare || (is_named && token_is(follower, ";"));
	return number;
}

static guint parse_any(struct parser *parser, guint from)
{
	const struct token *token = peek(parser, 0);
	if (take(parser, ";"))
		return from;
	if (take(parser, "{")) {
		guint last = parse_block(parser, from);
		expect(parser, "}");
		return last;
	}
	if (take(parser, "try"))
		return parse_try(parser, from);
	if (token_is(token, "[") && token_is(peek(parser, 1), "[")) { /* [[likely]] */
		parser->next = MIN(find_stop(parser, parser->next + 1, "") + 1, parser->last);
		return parse_statement(parser, from);
	}
	if (token_is(token, "if"))
		return parse_if(parser, from);
	if (token_is(token, "switch"))
		return parse_switch(parser, from);
	if (IS_ANY(token, "for", "while"))
		return parse_loop(parser, from);
	if (token_is(token, "do"))
		return parse_do(parser, from);
	if (IS_ANY(token, "return", "goto", "break", "continue", "throw"))
		return parse_jump(parser, from);
	if (IS_ANY(token, "case", "default")) {
		from = parse_case(parser, from);
	} else if (token_is_name(token) && is_lone_colon(peek(parser, 1))) {
		guint label = find_label(parser, token);
		outline_link(parser->shape, from, label);
		parser->next += 2;
		from = label;
	} else {
		parser->has_failed |= IS_ANY(token, "else", "}");
		return parse_plain(parser, from);
	}
	return sees(parser, "}") ? from : parse_statement(parser, from);
}

static guint parse_statement(struct parser *parser, guint from)
{
	parser->has_failed |= ++parser->depth > MAX_NESTING;
	guint last = parser->has_failed ? NO_STATEMENT : parse_any(parser, from);
	parser->depth--;
	return last;
}

/* Compilers name the start of a token. An edit since the build shifts the text away from that. */
static bool text_fits(const GArray *tokens, guint body, const GArray *used)
{
	const struct token *all = (const void *)tokens->data;
	guint next = 0;
	guint met = 0;
	for (guint i = spots_seek(used, all[body].at); i < used->len; i++) {
		spot at = g_array_index(used, spot, i);
		while (next < tokens->len && all[next].at < at)
			next++;
		if (next == tokens->len)
			break;
		if (spot_column(at) ? all[next].at != at : spot_line(all[next].at) != spot_line(at))
			return false;
		met++;
	}
	return met || !used->len || g_array_index(used, spot, used->len - 1) < all[body].at;
}

outline *outline_parse(const GPtrArray *lines, unsigned declared, const char *name,
		       const GArray *used)
{
	guint body = 0;
	g_autoptr(GArray) tokens = tokens_of_function(lines, declared, used, &body);
	if (!tokens || !text_fits(tokens, body, used))
		return NULL;
	g_autoptr(outline) shape = outline_new();
	g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct parser parser = {
		.shape = shape,
		.tokens = (const void *)tokens->data,
		.next = body + 1,
		.last = tokens->len - 1,
		.name = name,
		.around = { NO_STATEMENT, NO_STATEMENT, NO_STATEMENT, NO_STATEMENT, NO_STATEMENT },
		.labels = labels,
	};
	/* Then a macro wrote the function, and this body is that of a later one. */
	for (guint i = 0; i + 1 < body; i++)
		if (token_is(&parser.tokens[i], ")") && token_is(&parser.tokens[i + 1], ";"))
			return NULL;
	outline_add(shape,
		    &(struct statement){ STATEMENT_ENTRY, spot_at(declared, 0),
					 parser.tokens[body].at, NO_STATEMENT, NO_STATEMENT });
	add_junction(&parser);
	outline_link(shape, parse_block(&parser, OUTLINE_ENTRY), OUTLINE_EXIT);
	return parser.has_failed || parser.next != parser.last ? NULL : g_steal_pointer(&shape);
}
