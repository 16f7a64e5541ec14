#include "capture/traced_filter.h"

#include <errno.h>

#include "base/error.h"
#include "base/filter.h"

#define BLANKS " \t\r\n"
#define NAME_BYTES G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* The filter in postfix order. */
struct step {
	enum {
		STEP_TEST,
		STEP_NOT,
		STEP_AND,
		STEP_OR
	} kind;
	const struct filter_test *test;
};

struct traced_filter {
	GPtrArray *tests;
	GArray *steps;
};

struct parser {
	const char *text;
	const char *at;
	unsigned depth;
	traced_filter *made;
	GError **error;
};

static bool accept_mark(struct parser *parser, const char *mark)
{
	parser->at += strspn(parser->at, BLANKS);
	if (!g_str_has_prefix(parser->at, mark))
		return false;
	parser->at += strlen(mark);
	return true;
}

static bool expected(const struct parser *parser, const char *what)
{
	if (*parser->at)
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at '%.40s' in the filter '%.200s'", what, parser->at,
			  parser->text);
	else
		error_set(parser->error, ERROR_USAGE,
			  "expected %s at the end of the filter '%.200s'", what, parser->text);
	return error_hint(parser->error, "Filters look like: size > 10 && name ~ \"*.c\"");
}

static bool add_step(const struct parser *parser, struct step step)
{
	g_array_append_val(parser->made->steps, step);
	return true;
}

static void read_number(struct filter_test *test)
{
	static const struct {
		const char *name;
		double factor;
	} units[] = { { "", 1 }, { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	bool is_negative = test->text[0] == '-';
	const char *digits = test->text + is_negative;
	test->operand = OPERAND_WORD;
	if (!g_ascii_isdigit(*digits))
		return;
	char *end;
	errno = 0;
	long double whole = g_ascii_strtoull(digits, &end, 0);
	if (!*end && !errno) {
		test->operand = OPERAND_INTEGER;
		test->number = is_negative ? -whole : whole;
		return;
	}
	double real = g_ascii_strtod(test->text, &end);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_str_equal(end, units[i].name)) {
			test->operand = OPERAND_REAL;
			test->number = real * units[i].factor;
		}
	}
}

static bool parse_operand(struct parser *parser, struct filter_test *test)
{
	const char *start = parser->at += strspn(parser->at, BLANKS);
	if (*start == '"' || *start == '\'') {
		const char *end = strchr(start + 1, *start);
		if (!end)
			return expected(parser, "a closing quote");
		test->text = g_strndup(start + 1, (gsize)(end - start - 1));
		test->operand = OPERAND_STRING;
		parser->at = end + 1;
		return true;
	}
	parser->at += strcspn(start, "()&|<>=!~" BLANKS);
	test->text = g_strndup(start, (gsize)(parser->at - start));
	read_number(test);
	return *test->text || expected(parser, "a value");
}

static bool parse_test(struct parser *parser)
{
	static const char *const marks[] = {
		[COMPARE_EQUAL] = "==",	   [COMPARE_UNEQUAL] = "!=", [COMPARE_AT_MOST] = "<=",
		[COMPARE_AT_LEAST] = ">=", [COMPARE_LESS] = "<",     [COMPARE_MORE] = ">",
		[COMPARE_BITS] = "&",	   [COMPARE_GLOB] = "~",
	};
	struct filter_test *test = g_new0(struct filter_test, 1);
	g_ptr_array_add(parser->made->tests, test);
	test->field = g_strndup(parser->at, strspn(parser->at, NAME_BYTES));
	parser->at += strlen(test->field);
	if (!*test->field)
		return expected(parser, "a field's name");
	while (test->comparison < G_N_ELEMENTS(marks) &&
	       !accept_mark(parser, marks[test->comparison]))
		test->comparison++;
	if (test->comparison == G_N_ELEMENTS(marks))
		return expected(parser, "one of == != < <= > >= & ~");
	return parse_operand(parser, test) && add_step(parser, (struct step){ STEP_TEST, test });
}

static bool parse_any(struct parser *parser);

static bool parse_term(struct parser *parser)
{
	if (++parser->depth > TRACED_FILTER_MOST_DEPTH)
		return error_set(parser->error, ERROR_LIMIT, "a filter nests at most %d deep",
				 TRACED_FILTER_MOST_DEPTH);
	bool is_valid;
	if (accept_mark(parser, "!"))
		is_valid = parse_term(parser) && add_step(parser, (struct step){ STEP_NOT });
	else if (accept_mark(parser, "("))
		is_valid =
			parse_any(parser) && (accept_mark(parser, ")") || expected(parser, "')'"));
	else
		is_valid = parse_test(parser);
	parser->depth--;
	return is_valid;
}

static bool parse_all(struct parser *parser)
{
	bool is_valid = parse_term(parser);
	while (is_valid && accept_mark(parser, "&&"))
		is_valid = parse_term(parser) && add_step(parser, (struct step){ STEP_AND });
	return is_valid;
}

static bool parse_any(struct parser *parser)
{
	bool is_valid = parse_all(parser);
	while (is_valid && accept_mark(parser, "||"))
		is_valid = parse_all(parser) && add_step(parser, (struct step){ STEP_OR });
	return is_valid;
}

static void free_test(void *data)
{
	struct filter_test *test = data;
	g_free(test->field);
	g_free(test->text);
	g_free(test);
}

traced_filter *traced_filter_new(const char *text, GError **error)
{
	if (strlen(text) > TRACED_FILTER_MOST_BYTES) {
		error_set(error, ERROR_LIMIT, "a filter holds at most %d bytes",
			  TRACED_FILTER_MOST_BYTES);
		return NULL;
	}
	g_autoptr(traced_filter) made = g_new(traced_filter, 1);
	made->tests = g_ptr_array_new_with_free_func(free_test);
	made->steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	struct parser parser = { text, text, 0, made, error };
	bool is_valid = parse_any(&parser) && (!*parser.at || expected(&parser, "&& or ||"));
	return is_valid ? g_steal_pointer(&made) : NULL;
}

void traced_filter_free(traced_filter *parsed)
{
	if (!parsed)
		return;
	g_ptr_array_unref(parsed->tests);
	g_array_unref(parsed->steps);
	g_free(parsed);
}

const GPtrArray *traced_filter_tests(const traced_filter *parsed)
{
	return parsed->tests;
}

static bool test_text(const struct filter_test *test, const char *wanted, const char *text)
{
	if (test->comparison == COMPARE_GLOB)
		return glob_match(wanted + (*wanted == '!'), text) != (*wanted == '!');
	return g_str_equal(wanted, text) == (test->comparison == COMPARE_EQUAL);
}

static bool test_number(const struct filter_test *test, const struct traced_value *value)
{
	long double number = value->number;
	if (value->kind == TRACED_FLOAT)
		number = value->real;
	else if (traced_value_is_negative(value) &&
		 (value->kind == TRACED_SIGNED || test->number <= INT64_MAX))
		number = (int64_t)value->number;

	switch (test->comparison) {
	case COMPARE_EQUAL:
		return number == test->number;
	case COMPARE_UNEQUAL:
		return number != test->number;
	case COMPARE_AT_MOST:
		return number <= test->number;
	case COMPARE_AT_LEAST:
		return number >= test->number;
	case COMPARE_LESS:
		return number < test->number;
	case COMPARE_MORE:
		return number > test->number;
	default:
		return test->operand == OPERAND_INTEGER &&
		       value->number & (test->number < 0 ? -(uint64_t)-test->number
							 : (uint64_t)test->number);
	}
}

static bool test_value(const struct filter_test *test, const struct traced_value *value)
{
	if (value->kind == TRACED_UNSEEN || value->kind == TRACED_UNAVAILABLE ||
	    value->kind == TRACED_FAULT || value->kind == TRACED_ARRAY)
		return false;
	if (value->kind == TRACED_TEXT) {
		g_autofree char *text = g_strndup((const char *)value->text.data, value->text.size);
		return test_text(test, test->text, text ? text : "");
	}
	if (test->operand == OPERAND_INTEGER || test->operand == OPERAND_REAL)
		return test_number(test, value);
	/* As in the source, -ENOENT; the label has no sign. */
	return test_text(test, test->text + (*test->text == '-'), value->label ? value->label : "");
}

static bool run_test(const struct filter_test *test, const struct traced_value *values,
		     size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (g_str_equal(values[i].name, test->field))
			return test_value(test, &values[i]);
	return false;
}

bool traced_filter_match(const traced_filter *parsed, const struct traced_value *values,
			 size_t count)
{
	/* Each level of nesting can leave the left side of an || and of an && waiting. */
	bool stack[2 * TRACED_FILTER_MOST_DEPTH + 2] = { false };
	size_t top = 0;
	for (guint i = 0; i < parsed->steps->len; i++) {
		const struct step *step = &g_array_index(parsed->steps, struct step, i);
		if (step->kind == STEP_TEST) {
			stack[++top] = run_test(step->test, values, count);
		} else if (step->kind == STEP_NOT) {
			stack[top] = !stack[top];
		} else if (top--) {
			stack[top] = step->kind == STEP_AND ? stack[top] && stack[top + 1]
							    : stack[top] || stack[top + 1];
		}
	}
	return stack[1];
}
