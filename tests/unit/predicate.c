/* What the random filters of tests/cli/test_filters.py do not reach. */
#include "value/predicate.h"

#include "base/error.h"

static const struct value_type s32 = { VALUE_INTEGER, 32, true }, u64 = { VALUE_INTEGER, 64 },
			       text = { VALUE_TEXT };

/* For hits that have only the field x. */
static predicate *bind_to(const char *filter, const struct value_type *type, GError **error)
{
	g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_array_append_vals(fields, &(struct field){ "x", .type = *type }, 1);
	g_autoptr(predicate) parsed = predicate_parse(filter, error);
	return parsed ? predicate_bind(parsed, fields, error) : NULL;
}

static struct datum read_x(void *value, G_GNUC_UNUSED unsigned field)
{
	return *(const struct datum *)value;
}

static bool datum_passes(const char *filter, struct datum value)
{
	g_autoptr(predicate) bound = bind_to(filter, value.type, NULL);
	g_assert_nonnull(bound);
	return predicate_match(bound, &(struct predicate_input){ read_x, &value });
}

static bool passes(const char *filter, const struct value_type *type, int64_t number)
{
	return datum_passes(filter, (struct datum){ type, .number = (uint64_t)number });
}

static bool is_refused(const char *filter, const struct value_type *type, enum error_kind code)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(predicate) bound = bind_to(filter, type, &error);
	return !bound && error_is(error, code);
}

static void test_precedence(void)
{
	for (int x = 0; x < 8; x++) {
		bool a = x & 1, b = x & 2, c = x & 4;
		g_assert_true(passes("x&1||x&2&&x&4", &s32, x) == (a || (b && c)));
		g_assert_true(passes("x & 1 && x & 2 || x & 4", &s32, x) == ((a && b) || c));
		g_assert_true(passes("!x & 1 || !!x & 2 && !(x & 4)", &s32, x) ==
			      (!a || (b && !c)));
	}
}

static void test_syntax_and_limits(void)
{
	static const char *const wrong[] = { "",	"x",	   "x = 1",    "x == 1 &&",
					     "(x == 1", "x == 1)", "x == 1 2", "x == '1",
					     "x && x",	"x == 1m", "x & 1.5",  "x == 0x1g",
					     "x ~ 1",	"x == --1" };
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		if (!is_refused(wrong[i], &s32, ERROR_USAGE))
			g_error("'%s' is accepted", wrong[i]);
	g_autoptr(GString) deep = g_string_new("x == 1");
	for (int i = 1; i < MAX_PREDICATE_DEPTH; i++)
		g_string_append_c(g_string_prepend_c(deep, '('), ')');
	g_assert_true(passes(deep->str, &s32, 1));
	g_assert_true(is_refused(g_string_prepend_c(deep, '!')->str, &s32, ERROR_LIMIT));
	g_autofree char *longest = g_strdup_printf("%*s", MAX_PREDICATE_BYTES + 1, "x == 1");
	g_assert_true(passes(longest + 1, &s32, 1));
	g_assert_true(is_refused(longest, &s32, ERROR_LIMIT));
}

static void test_times(void)
{
	g_assert_true(passes("x == 5ns", &u64, 5) && passes("x == 2s", &u64, 2000000000));
	g_assert_true(passes("x > 10us", &u64, 10001) && !passes("x > 10us", &u64, 10000));
	for (int64_t i = 1; i < 2000; i++) {
		g_autofree char *filter =
			g_strdup_printf("x == %d.%03dms", (int)i / 1000, (int)i % 1000);
		if (!passes(filter, &u64, i * 1000))
			g_error("'%s' fails", filter);
	}
}

static void test_errors(void)
{
	const struct value_type result = { VALUE_INTEGER, 32, true, ERRNO_NEGATIVE };
	const struct value_type either = { VALUE_INTEGER, 32, true, ERRNO_EITHER_SIGN };
	const struct value_type libc = { VALUE_INTEGER, 32, true, ERRNO_BELOW_MINUS_ONE };
	const struct value_type pointer = { VALUE_HEX, 64, false, ERRNO_NEGATIVE };
	g_assert_true(passes("x == EIO", &result, -5) && !passes("x == EIO", &result, 5));
	g_assert_true(passes("x == EIO", &either, -5) && passes("x == -EIO", &either, 5));
	g_assert_true(passes("x != EIO", &either, 4) && !passes("x != EIO", &either, 5));
	g_assert_true(is_refused("x == EPERM", &libc, ERROR_USAGE));
	g_assert_true(is_refused("x == EIO", &s32, ERROR_USAGE));
	g_assert_true(is_refused("x < EIO", &result, ERROR_USAGE));
	g_assert_true(passes("x < 0", &pointer, -4095) && !passes("x < 0", &pointer, -4096));
	g_assert_true(passes("x > 0", &pointer, -4096) && !passes("x > 0", &pointer, -1));
	g_assert_true(passes("x == -ENOMEM", &pointer, -12));
	g_assert_true(passes("x > 0xfffffffffffff000", &pointer, -12));
}

static void test_enumerators(void)
{
	struct value_type type = s32;
	value_type_add_enumerator(&type, "DOWN", (uint64_t)-1);
	value_type_add_enumerator(&type, "UP", 1);
	value_type_add_enumerator(&type, "DEFAULT", 1);
	g_assert_true(passes("x == DOWN", &type, -1) && !passes("x == DOWN", &type, 1));
	g_assert_true(passes("x == UP && x == DEFAULT", &type, 1));
	g_assert_true(is_refused("x == -UP", &type, ERROR_USAGE));
	g_assert_true(
		is_refused("x == -true", &(struct value_type){ VALUE_BOOLEAN, 8 }, ERROR_USAGE));
	value_type_clear(&type);
}

static void test_values_that_were_not_read(void)
{
	for (enum datum_state state = DATUM_FAULT; state <= DATUM_MISSING; state++) {
		struct datum number = { &s32, state }, string = { &text, state };
		g_assert_false(
			datum_passes("x == 0 || x != 0 || x <= 0 || x >= 0 || x & -1", number));
		g_assert_false(datum_passes("x == '' || x != a || x ~ * || x ~ '!a'", string));
	}
	struct datum cut = { &text, DATUM_CUT, .text = { (const uint8_t *)"abc", 2 } };
	g_assert_true(datum_passes("x ~ a* && x ~ '!*c'", cut));
}

static void check_printed(const char *filter, const struct value_type *type, const char *expected)
{
	g_autoptr(predicate) bound = bind_to(filter, type, NULL);
	g_autofree char *printed =
		predicate_print(bound, &(struct kernel_field){ "k", type->bits, type->is_signed });
	g_assert_cmpstr(printed, ==, expected);
}

/* tests/vm/test_bytecode.py has the kernel apply such globs. */
static void test_printing(void)
{
	check_printed("x == a*", &text, "(k == \"a*\")");
	check_printed("x != 'say \"a\"'", &text, "!(k == 'say \"a\"')");
	check_printed("x ~ '!a*'", &text, "!(k ~ \"a*\")");
	check_printed("x ~ '!!a'", &text, "!(k ~ \"\\!a\")");
	check_printed("x ~ 1*", &text, "(k ~ \"\\1*\")");
	check_printed("x ~ *.c", &text, "(k ~ \"**.c\")");
	check_printed("x ~ [^a]", &text, NULL);
	check_printed("x == a'b\"c", &text, NULL);
	check_printed("y == 1", &s32, "(common_type == 0)");
	g_autofree char *long_text = g_strdup_printf("x == %0256d", 0);
	check_printed(long_text, &text, NULL);
	g_autoptr(GString) many = g_string_new("x == 0");
	for (int i = 0; i < 400; i++)
		g_string_append(many, " || x == 1");
	check_printed(many->str, &s32, NULL);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/predicate/precedence", test_precedence);
	g_test_add_func("/predicate/syntax-and-limits", test_syntax_and_limits);
	g_test_add_func("/predicate/times", test_times);
	g_test_add_func("/predicate/errors", test_errors);
	g_test_add_func("/predicate/enumerators", test_enumerators);
	g_test_add_func("/predicate/values-that-were-not-read", test_values_that_were_not_read);
	g_test_add_func("/predicate/printing", test_printing);
	return g_test_run();
}
