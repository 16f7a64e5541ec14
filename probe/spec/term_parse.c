/*
 * Reads a term, with the operators and the precedence of C.
 *
 * Blanks separate the arguments of a probe, so outside brackets a term has none, and no operator
 * that stands between two operands either.
 */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "probe/spec/scan.h"

enum {
	/* Parentheses alone add nothing to the depth of a tree. */
	MAX_NESTING = 4 * MAX_TERM_DEPTH,
};

struct parser {
	const char *at;
	unsigned brackets, nesting;
	GError **error;
};

static term *parse_unary(struct parser *parser);
static term *parse_choice(struct parser *parser);

static const char *peek(struct parser *parser)
{
	return parser->at = parser->brackets ? skip_blanks(parser->at) : parser->at;
}

static bool accept_mark(struct parser *parser, const char *mark)
{
	if (!g_str_has_prefix(peek(parser), mark))
		return false;
	parser->at += strlen(mark);
	return true;
}

static term *expected(struct parser *parser, const char *what)
{
	if (*peek(parser))
		error_set(parser->error, ERROR_USAGE, "expected %s at '%.40s'", what, parser->at);
	else
		error_set(parser->error, ERROR_USAGE, "expected %s at the end", what);
	return NULL;
}

static bool close_bracket(struct parser *parser, const char *mark)
{
	g_autofree char *quoted = g_strdup_printf("'%s'", mark);
	if (!accept_mark(parser, mark))
		return expected(parser, quoted);
	parser->brackets--;
	return true;
}

static term *refuse_depth(const struct parser *parser)
{
	error_set(
		parser->error, ERROR_LIMIT,
		"an argument may have at most %d members and indexes, or operators, within one another",
		MAX_TERM_DEPTH);
	return NULL;
}

/* Takes @made. */
static term *check_depth(const struct parser *parser, term *made)
{
	if (made->operands[2])
		made->depth = MAX(made->depth, made->operands[2]->depth + 1);
	if (made->depth <= MAX_TERM_DEPTH)
		return made;
	term_free(made);
	return refuse_depth(parser);
}

static term *wrap(const struct parser *parser, enum term_kind kind, const char *text, term *operand)
{
	return operand ? check_depth(parser, term_new(kind, g_strdup(text), operand, NULL)) : NULL;
}

static term *parse_number(struct parser *parser)
{
	const char *start = parser->at;
	char *end;
	errno = 0;
	g_autoptr(term) made = term_new(TERM_NUMBER, NULL, NULL, NULL);
	made->number = g_ascii_strtoull(start, &end, 0);
	/* As in C, hexadecimal numbers are unsigned sooner than they are long. */
	made->is_unsigned = *start == '0' && made->number > INT32_MAX && made->number <= UINT32_MAX;
	for (parser->at = end; *parser->at && strchr("uUlL", *parser->at); parser->at++)
		*(g_ascii_tolower(*parser->at) == 'u' ? &made->is_unsigned : &made->is_long) = true;
	if (!errno && !is_word_byte(*parser->at) && *parser->at != '.')
		return g_steal_pointer(&made);
	parser->at = start;
	return expected(parser, "a whole number of at most 64 bits");
}

static term *parse_character(struct parser *parser)
{
	if (!parser->at[1] || parser->at[1] == '\\' || parser->at[2] != '\'')
		return expected(parser, "one plain character in quotes");
	term *made = term_new(TERM_NUMBER, NULL, NULL, NULL);
	made->number = (unsigned char)parser->at[1];
	parser->at += strlen("'x'");
	return made;
}

static bool take_type(struct parser *parser, term *into)
{
	return scan_type_name(&parser->at, &into->type, &into->stars) || expected(parser, "a type");
}

static bool take_member_path(struct parser *parser, term *into)
{
	size_t length = 0;
	for (peek(parser); is_word_byte(parser->at[length]) || parser->at[length] == '.';)
		length++;
	into->text = g_strndup(parser->at, length);
	parser->at += length;
	return length || expected(parser, "a member's name");
}

static bool take_comma(struct parser *parser)
{
	return accept_mark(parser, ",") ||
	       expected(parser, "a comma, as in container_of(POINTER, TYPE, MEMBER)");
}

/* After the opening parenthesis. */
static term *parse_call(struct parser *parser, enum term_kind kind)
{
	parser->brackets++;
	bool has_operand = kind != TERM_SIZEOF || type_name_certainty(parser->at) < TYPE_NAME_SURE;
	g_autoptr(term) made = has_operand ? wrap(parser, kind, NULL, parse_choice(parser))
					   : term_new(kind, NULL, NULL, NULL);
	if (!made || (!has_operand && !take_type(parser, made)))
		return NULL;
	if (kind == TERM_CONTAINER_OF && !(take_comma(parser) && take_type(parser, made) &&
					   take_comma(parser) && take_member_path(parser, made)))
		return NULL;
	return close_bracket(parser, ")") ? g_steal_pointer(&made) : NULL;
}

static term *parse_result(struct parser *parser)
{
	term *made = term_new(TERM_RESULT, NULL, NULL, NULL);
	if (g_ascii_isdigit(*parser->at))
		made->number = (uint64_t)(*parser->at++ - '0');
	return made;
}

static term *refuse_name(struct parser *parser)
{
	if (parser->brackets || is_token_end(*parser->at))
		return expected(parser, parser->brackets ? "a variable or a number" : "a variable");
	error_set(parser->error, ERROR_USAGE, "'%.*s' is not a variable", token_length(parser->at),
		  parser->at);
	if (g_ascii_isdigit(*parser->at))
		error_hint(parser->error, "Write \\5 for a constant, and @0x1000 for memory.");
	else
		error_hint(
			parser->error,
			"An argument is a variable, an expression of C in parentheses, $params, $vars, $retval or a raw fetch.");
	return NULL;
}

static term *parse_name(struct parser *parser)
{
	if (*parser->at == '"') {
		char *name = scan_quoted(&parser->at, parser->error);
		return name ? term_new(TERM_NAME, name, NULL, NULL) : NULL;
	}
	size_t length = variable_name_length(parser->at, parser->brackets);
	if (!length)
		return refuse_name(parser);
	parser->at += length;
	return term_new(TERM_NAME, g_strndup(parser->at - length, length), NULL, NULL);
}

static term *parse_primary(struct parser *parser)
{
	if (accept_mark(parser, "(")) {
		parser->brackets++;
		g_autoptr(term) inner = parse_choice(parser);
		return inner && close_bracket(parser, ")") ? g_steal_pointer(&inner) : NULL;
	}
	if (accept_mark(parser, "$retval"))
		return parse_result(parser);
	if (accept_mark(parser, "container_of("))
		return parse_call(parser, TERM_CONTAINER_OF);
	if (accept_mark(parser, "this_cpu("))
		return parse_call(parser, TERM_THIS_CPU);
	if (accept_mark(parser, "sizeof("))
		return parse_call(parser, TERM_SIZEOF);
	if (g_ascii_isdigit(*parser->at) && parser->nesting > 1)
		return parse_number(parser);
	return *parser->at == '\'' && parser->brackets ? parse_character(parser)
						       : parse_name(parser);
}

/* After the opening bracket. Takes @array. */
static term *parse_index(struct parser *parser, term *array)
{
	parser->brackets++;
	g_autoptr(term) made = term_new(TERM_INDEX, NULL, array, NULL);
	bool has_start = *peek(parser) != ':' || parser->at[1] == ':';
	made->operands[1] =
		has_start ? parse_choice(parser) : term_new(TERM_NUMBER, NULL, NULL, NULL);
	if (!made->operands[1])
		return NULL;
	made->depth = MAX(made->depth, made->operands[1]->depth + 1);
	if (accept_mark(parser, ":")) {
		made->kind = TERM_SLICE;
		made->operands[2] = parse_choice(parser);
		if (!made->operands[2])
			return NULL;
	}
	return close_bracket(parser, "]") ? check_depth(parser, g_steal_pointer(&made)) : NULL;
}

/* After the sign. Takes @owner. */
static term *parse_member(struct parser *parser, enum term_kind kind, term *owner)
{
	size_t length = 0;
	for (peek(parser); is_word_byte(parser->at[length]);)
		length++;
	g_autoptr(term) made = term_new(kind, g_strndup(parser->at, length), owner, NULL);
	parser->at += length;
	if (length)
		return check_depth(parser, g_steal_pointer(&made));
	error_set(parser->error, ERROR_USAGE, "a member's name must follow the %s",
		  kind == TERM_DOT ? "." : "->");
	return NULL;
}

static term *parse_suffixes(struct parser *parser)
{
	term *tree = parse_primary(parser);
	while (tree) {
		if (accept_mark(parser, "["))
			tree = parse_index(parser, tree);
		else if (accept_mark(parser, "->"))
			tree = parse_member(parser, TERM_ARROW, tree);
		else if (accept_mark(parser, "."))
			tree = parse_member(parser, TERM_DOT, tree);
		else if (accept_mark(parser, "@entry"))
			tree = wrap(parser, TERM_AT_ENTRY, NULL, tree);
		else
			break;
	}
	return tree;
}

/* Only what follows tells `(name)x`, a cast, from `(name) - x`. */
static bool starts_cast(const struct parser *parser)
{
	const char *at = parser->at + 1;
	g_autofree char *type = NULL;
	unsigned stars;
	if (*parser->at != '(' || !scan_type_name(&at, &type, &stars) || *skip_blanks(at) != ')')
		return false;
	if (type_name_certainty(parser->at + 1) == TYPE_NAME_SURE)
		return true;
	const char *next = skip_blanks(at) + 1;
	next = parser->brackets ? skip_blanks(next) : next;
	return is_word_byte(*next) ||
	       (*next && strchr(parser->brackets ? "(\"~'" : "(\"~!*&", *next)) ||
	       g_str_has_prefix(next, "::");
}

static term *parse_cast(struct parser *parser)
{
	g_autoptr(term) made = term_new(TERM_CAST, NULL, NULL, NULL);
	parser->at++;
	take_type(parser, made);
	parser->at = skip_blanks(skip_blanks(parser->at) + 1);
	made->operands[0] = parse_unary(parser);
	if (!made->operands[0])
		return NULL;
	made->depth = made->operands[0]->depth + 1;
	return check_depth(parser, g_steal_pointer(&made));
}

static term *parse_unary(struct parser *parser)
{
	char sign[] = { *peek(parser), '\0' };
	term *made;
	if (++parser->nesting > MAX_NESTING) {
		made = refuse_depth(parser);
	} else if (*sign && strchr("*&-!~", *sign)) {
		parser->at++;
		made = wrap(parser, TERM_UNARY, sign, parse_unary(parser));
	} else {
		made = starts_cast(parser) ? parse_cast(parser) : parse_suffixes(parser);
	}
	parser->nesting--;
	return made;
}

/* The operator at @at and how tightly it binds, from 1 on; or NULL. */
static const char *find_operator(const char *at, unsigned *level)
{
	static const struct {
		const char *mark;
		unsigned level;
	} operators[] = { { "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<<", 8 },
			  { ">>", 8 }, { "<=", 7 }, { ">=", 7 }, { "|", 3 },  { "^", 4 },
			  { "&", 5 },  { "<", 7 },  { ">", 7 },	 { "+", 9 },  { "-", 9 },
			  { "*", 10 }, { "/", 10 }, { "%", 10 } };
	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
		*level = operators[i].level;
		if (g_str_has_prefix(at, operators[i].mark))
			return operators[i].mark;
	}
	return NULL;
}

static term *parse_binary(struct parser *parser, unsigned loosest)
{
	term *left = parse_unary(parser);
	unsigned level;
	for (const char *mark;
	     left && (mark = find_operator(peek(parser), &level)) && level >= loosest;) {
		parser->at += strlen(mark);
		term *right = parse_binary(parser, level + 1);
		if (!right) {
			term_free(left);
			return NULL;
		}
		left = check_depth(parser, term_new(TERM_BINARY, g_strdup(mark), left, right));
	}
	return left;
}

static term *parse_branches(struct parser *parser, term *condition)
{
	g_autoptr(term) made = term_new(TERM_CHOICE, NULL, condition, parse_choice(parser));
	if (!made->operands[1] || !(accept_mark(parser, ":") || expected(parser, "':'")))
		return NULL;
	made->operands[2] = parse_choice(parser);
	return made->operands[2] ? check_depth(parser, g_steal_pointer(&made)) : NULL;
}

static term *parse_choice(struct parser *parser)
{
	term *tree = parse_binary(parser, 1);
	if (!tree || !accept_mark(parser, "?"))
		return tree;
	parser->nesting++;
	tree = parse_branches(parser, tree);
	parser->nesting--;
	return tree;
}

term *scan_term(const char **at, GError **error)
{
	struct parser parser = { .at = *at, .error = error };
	term *tree = parse_unary(&parser);
	*at = parser.at;
	return tree;
}
