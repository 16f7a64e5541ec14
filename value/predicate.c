/* Parses a filter, and evaluates one that is bound. */
#include "value/predicate.h"

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"

#define BLANKS " \t\r\n"
#define NAME_BYTES G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.[]"

struct parser {
	const char *text;
	const char *at;
	unsigned depth;
	GError **error;
};

predicate *predicate_new(enum predicate_kind kind)
{
	predicate *node = g_new0(predicate, 1);
	node->kind = kind;
	node->operands = g_ptr_array_new_with_free_func((GDestroyNotify)predicate_free);
	return node;
}

void predicate_free(predicate *tree)
{
	if (!tree)
		return;
	g_ptr_array_unref(tree->operands);
	g_free(tree->name);
	g_free(tree->value);
	g_free(tree->test.glob);
	g_bytes_unref(tree->test.bytes);
	g_free(tree);
}

static bool accept_mark(struct parser *parser, const char *mark)
{
	parser->at += strspn(parser->at, BLANKS);
	if (!g_str_has_prefix(parser->at, mark))
		return false;
	parser->at += strlen(mark);
	return true;
}

static predicate *expected(const struct parser *parser, const char *what)
{
	if (*parser->at)
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at '%.40s' in the filter '%.200s'", what, parser->at,
			  parser->text);
	else
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at the end of the filter '%.200s'", what, parser->text);
	error_hint(parser->error, "Filters look like: size > 10 && name ~ \"*.c\"");
	return NULL;
}

static bool parse_value(struct parser *parser, predicate *test)
{
	const char *start = parser->at += strspn(parser->at, BLANKS);
	test->is_quoted = *start == '"' || *start == '\'';
	if (test->is_quoted) {
		const char *end = strchr(start + 1, *start);
		if (!end)
			return expected(parser, "a closing quote");
		test->value = g_strndup(start + 1, (gsize)(end - start - 1));
		parser->at = end + 1;
		return true;
	}
	parser->at += strcspn(start, "()&|<>=!~" BLANKS);
	test->value = g_strndup(start, (gsize)(parser->at - start));
	return *test->value || expected(parser, "a value");
}

static predicate *parse_test(struct parser *parser)
{
	static const char *const marks[] = {
		[COMPARE_EQUAL] = "==",	   [COMPARE_UNEQUAL] = "!=", [COMPARE_AT_MOST] = "<=",
		[COMPARE_AT_LEAST] = ">=", [COMPARE_LESS] = "<",     [COMPARE_MORE] = ">",
		[COMPARE_BITS] = "&",	   [COMPARE_GLOB] = "~",
	};
	g_autoptr(predicate) test = predicate_new(PREDICATE_TEST);
	test->name = g_strndup(parser->at, strspn(parser->at, NAME_BYTES));
	parser->at += strlen(test->name);
	if (!*test->name)
		return expected(parser, "a field's name");
	while (test->comparison < G_N_ELEMENTS(marks) &&
	       !accept_mark(parser, marks[test->comparison]))
		test->comparison++;
	if (test->comparison == G_N_ELEMENTS(marks))
		return expected(parser, "one of == != < <= > >= & ~");
	return parse_value(parser, test) ? g_steal_pointer(&test) : NULL;
}

static predicate *parse_list(struct parser *parser, enum predicate_kind kind);
static predicate *parse_term(struct parser *parser);

static predicate *parse_negation(struct parser *parser)
{
	predicate *operand = parse_term(parser);
	predicate *node = operand ? predicate_new(PREDICATE_NOT) : NULL;
	if (node)
		g_ptr_array_add(node->operands, operand);
	return node;
}

static predicate *parse_parentheses(struct parser *parser)
{
	g_autoptr(predicate) node = parse_list(parser, PREDICATE_ANY);
	return !node || accept_mark(parser, ")") ? g_steal_pointer(&node) : expected(parser, "')'");
}

static predicate *parse_term(struct parser *parser)
{
	predicate *node = NULL;
	if (++parser->depth > MAX_PREDICATE_DEPTH)
		error_set(parser->error, ERROR_LIMIT, "a filter nests at most %d deep",
			  MAX_PREDICATE_DEPTH);
	else if (accept_mark(parser, "!"))
		node = parse_negation(parser);
	else if (accept_mark(parser, "("))
		node = parse_parentheses(parser);
	else
		node = parse_test(parser);
	parser->depth--;
	return node;
}

static predicate *parse_list(struct parser *parser, enum predicate_kind kind)
{
	g_autoptr(predicate) node = predicate_new(kind);
	do {
		predicate *operand = kind == PREDICATE_ANY ? parse_list(parser, PREDICATE_ALL)
							   : parse_term(parser);
		if (!operand)
			return NULL;
		g_ptr_array_add(node->operands, operand);
	} while (accept_mark(parser, kind == PREDICATE_ANY ? "||" : "&&"));
	return node->operands->len == 1 ? g_ptr_array_steal_index(node->operands, 0)
					: g_steal_pointer(&node);
}

predicate *predicate_parse(const char *text, GError **error)
{
	if (strlen(text) > MAX_PREDICATE_BYTES) {
		error_set(error, ERROR_LIMIT, "a filter holds at most %d bytes",
			  MAX_PREDICATE_BYTES);
		return NULL;
	}
	struct parser parser = { .text = text, .at = text, .error = error };
	g_autoptr(predicate) tree = parse_list(&parser, PREDICATE_ANY);
	return !tree || !*parser.at ? g_steal_pointer(&tree) : expected(&parser, "&& or ||");
}

static void add_tests(const predicate *tree, GPtrArray *tests)
{
	if (tree->kind == PREDICATE_TEST)
		g_ptr_array_add(tests, (void *)tree);
	for (guint i = 0; i < tree->operands->len; i++)
		add_tests(tree->operands->pdata[i], tests);
}

GPtrArray *predicate_list_tests(const predicate *tree)
{
	GPtrArray *tests = g_ptr_array_new();
	if (tree)
		add_tests(tree, tests);
	return tests;
}

bool bound_test_takes_byte(const struct bound_test *test, size_t index, uint8_t byte)
{
	size_t bits = test->prefix_bits - MIN(test->prefix_bits, index * CHAR_BIT);
	unsigned wanted = ((const uint8_t *)g_bytes_get_data(test->bytes, NULL))[index];
	return !((wanted ^ byte) >> (CHAR_BIT - MIN(bits, CHAR_BIT)));
}

static bool bytes_match(const struct bound_test *test, struct bytes bytes)
{
	if (bytes.size != g_bytes_get_size(test->bytes))
		return false;
	for (size_t i = 0; i < bytes.size; i++)
		if (!bound_test_takes_byte(test, i, bytes.data[i]))
			return false;
	return true;
}

static bool text_matches(const char *glob, struct bytes bytes)
{
	g_autofree char *text = g_malloc0(bytes.size + 1);
	for (size_t i = 0; i < bytes.size; i++)
		text[i] = (char)(bytes.data[i] ? bytes.data[i] : GLOB_NUL_STAND_IN);
	return glob_match(glob, text);
}

static bool value_matches(const struct bound_test *test, const struct datum *value)
{
	if (bound_test_reads_text(test))
		return test->glob ? text_matches(test->glob, value->text)
				  : bytes_match(test, value->text);
	for (unsigned i = 0; i < test->range_count; i++)
		if (value->number - test->ranges[i].low <= test->ranges[i].span)
			return true;
	return value->number & test->mask;
}

bool predicate_match(const predicate *bound, struct predicate_input *input)
{
	if (bound->kind == PREDICATE_TEST) {
		struct datum value = input->read(input->data, bound->test.field);
		input->states |= 1U << value.state;
		return datum_is_read(&value) &&
		       value_matches(&bound->test, &value) != bound->test.is_inverted;
	}
	if (bound->kind == PREDICATE_NOT)
		return !predicate_match(bound->operands->pdata[0], input);
	bool decisive = bound->kind == PREDICATE_ANY;
	for (guint i = 0; i < bound->operands->len; i++)
		if (predicate_match(bound->operands->pdata[i], input) == decisive)
			return decisive;
	return !decisive;
}
