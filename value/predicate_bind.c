/* Fits the tests of a filter to the types of an event's fields. */
#include <arpa/inet.h>
#include <errno.h>
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "value/expr.h"
#include "value/predicate.h"

enum {
	MAX_ERRNO = 4095,
	MAX_NAMES_SHOWN = 32,
	FLOAT_BITS = 32,
};

/* It holds every 64-bit integer of either sign. */
typedef long double wide;

static bool is_equality(const predicate *test)
{
	return test->comparison == COMPARE_EQUAL || test->comparison == COMPARE_UNEQUAL;
}

/* An integer, a fraction, or a time, which is given in nanoseconds. */
static bool parse_number(const predicate *test, wide *number)
{
	static const struct {
		const char *name;
		double factor;
	} units[] = { { "", 1 }, { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	bool is_negative = test->value[0] == '-';
	const char *digits = test->value + is_negative;
	if (test->is_quoted || !g_ascii_isdigit(*digits))
		return false;
	char *end;
	errno = 0;
	wide whole = g_ascii_strtoull(digits, &end, 0);
	*number = is_negative ? -whole : whole;
	if (!*end && !errno)
		return true;
	double real = g_ascii_strtod(test->value, &end);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_str_equal(end, units[i].name)) {
			/* In binary, 1.1ms would come out a little over 1,100,000. */
			*number = units[i].factor > 1 ? round(real * units[i].factor) : real;
			return true;
		}
	}
	return false;
}

static uint64_t bits_of_integer(wide number)
{
	return number < 0 ? -(uint64_t)-number : (uint64_t)number;
}

static void add_range(struct bound_test *bound, uint64_t low, uint64_t high)
{
	if (bound->range_count < MAX_TEST_RANGES)
		bound->ranges[bound->range_count++] = (struct number_range){ low, high - low };
}

/* An error pointer is unsigned, and yet its highest values stand for negative errors. */
static bool hides_errors(const struct value_type *type)
{
	return type->errno_rule && !type->is_signed && type->bits > FLOAT_BITS;
}

static void bind_integer(const struct value_type *type, enum comparison comparison, wide number,
			 struct bound_test *bound)
{
	wide low = type->is_signed ? INT64_MIN : 0;
	if (hides_errors(type) && number <= INT64_MAX)
		low = -MAX_ERRNO;
	wide high = low + UINT64_MAX;
	if (comparison != COMPARE_AT_MOST && comparison != COMPARE_LESS)
		low = fmaxl(low, comparison == COMPARE_MORE ? floorl(number) + 1 : ceill(number));
	if (comparison != COMPARE_AT_LEAST && comparison != COMPARE_MORE)
		high = fminl(high, comparison == COMPARE_LESS ? ceill(number) - 1 : floorl(number));
	if (low <= high)
		add_range(bound, bits_of_integer(low), bits_of_integer(high));
}

static uint64_t bits_of_real(double real, bool is_narrow)
{
	union {
		float real;
		uint32_t bits;
	} narrow = { (float)real };
	union {
		double real;
		uint64_t bits;
	} whole = { real };
	return is_narrow ? narrow.bits : whole.bits;
}

static double next_real(double real, double towards, bool is_narrow)
{
	return is_narrow ? nextafterf((float)real, (float)towards) : nextafter(real, towards);
}

/* The bits of floats of one sign are ordered as their magnitudes are. */
static void bind_real(bool is_narrow, enum comparison comparison, double number,
		      struct bound_test *bound)
{
	double low = is_narrow ? (float)number : number, high = low;
	if (comparison == COMPARE_LESS)
		high = next_real(high, -INFINITY, is_narrow);
	if (comparison == COMPARE_MORE)
		low = next_real(low, INFINITY, is_narrow);
	if (comparison == COMPARE_LESS || comparison == COMPARE_AT_MOST)
		low = -INFINITY;
	if (comparison == COMPARE_MORE || comparison == COMPARE_AT_LEAST)
		high = INFINITY;
	if (high >= 0)
		add_range(bound, bits_of_real(low > 0 ? low : 0.0, is_narrow),
			  bits_of_real(fabs(high), is_narrow));
	if (low <= 0)
		add_range(bound, bits_of_real(high < 0 ? high : -0.0, is_narrow),
			  bits_of_real(-fabs(low), is_narrow));
}

static void add_if_error(const struct value_type *type, uint64_t number, const char *name,
			 struct bound_test *bound)
{
	struct value_type plain = *type;
	plain.enumerators = NULL;
	if (!g_strcmp0(datum_label(&(struct datum){ &plain, .number = number }), name))
		add_range(bound, number, number);
}

/* As in the source, an error may be written -ENOENT. */
static bool bind_name(const struct value_type *type, const char *name, struct bound_test *bound)
{
	for (guint i = 0; type->enumerators && i < type->enumerators->len; i++) {
		const struct enumerator *known =
			&g_array_index(type->enumerators, struct enumerator, i);
		if (g_str_equal(known->name, name))
			add_range(bound, known->value, known->value);
	}
	const char *error_name = name + (*name == '-');
	for (uint64_t number = 1; !bound->range_count && number <= MAX_ERRNO; number++) {
		add_if_error(type, -number, error_name, bound);
		add_if_error(type, number, error_name, bound);
	}
	if (type->kind == VALUE_BOOLEAN &&
	    (g_str_equal(name, "true") || g_str_equal(name, "false")))
		add_range(bound, *name == 't', *name == 't');
	return bound->range_count;
}

static bool bind_text(const predicate *test, struct bound_test *bound, GError **error)
{
	if (test->comparison == COMPARE_GLOB) {
		bound->is_inverted = *test->value == '!';
		bound->glob = g_strdup(test->value + bound->is_inverted);
		return true;
	}
	if (!is_equality(test))
		return error_set(error, ERROR_USAGE, "'%s' is a string, so it takes ==, != or ~",
				 test->name);
	GString *literal = g_string_new(NULL);
	for (const char *at = test->value; *at; at++)
		g_string_append_printf(literal, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	bound->glob = g_string_free(literal, FALSE);
	return true;
}

/* ADDRESS or ADDRESS/BITS, into the @size bytes of @address. */
static bool parse_network(const char *text, size_t size, uint8_t *address, unsigned *prefix_bits)
{
	g_auto(GStrv) halves = g_strsplit(text, "/", 2);
	guint64 bits = size * CHAR_BIT;
	if (!*halves || inet_pton(size == IPV6_BYTES ? AF_INET6 : AF_INET, *halves, address) != 1 ||
	    (halves[1] && !g_ascii_string_to_unsigned(halves[1], 10, 0, bits, &bits, NULL)))
		return false;
	*prefix_bits = (unsigned)bits;
	return true;
}

static bool bind_ipv4(const predicate *test, struct bound_test *bound)
{
	uint32_t address;
	unsigned bits;
	if (!is_equality(test) ||
	    !parse_network(test->value, sizeof(address), (uint8_t *)&address, &bits))
		return false;
	uint64_t hosts = (uint64_t)UINT32_MAX >> bits;
	add_range(bound, g_ntohl(address) & ~hosts, g_ntohl(address) | hosts);
	return true;
}

/* Pairs of hexadecimal digits, with or without a colon or blank between them. */
static bool parse_bytes(const char *text, GByteArray *bytes)
{
	for (; *text; text += strspn(text + 2, ": ") + 2) {
		if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
			return false;
		uint8_t byte = (uint8_t)(g_ascii_xdigit_value(text[0]) << 4 |
					 g_ascii_xdigit_value(text[1]));
		g_byte_array_append(bytes, &byte, 1);
	}
	return true;
}

static bool bind_bytes(const predicate *test, enum value_format format, struct bound_test *bound,
		       GError **error)
{
	GByteArray *bytes = g_byte_array_new();
	bool is_sound = format == FORMAT_IPV6
				? parse_network(test->value, IPV6_BYTES,
						g_byte_array_set_size(bytes, IPV6_BYTES)->data,
						&bound->prefix_bits)
				: parse_bytes(test->value, bytes);
	if (format != FORMAT_IPV6)
		bound->prefix_bits = bytes->len * CHAR_BIT;
	bound->bytes = g_byte_array_free_to_bytes(bytes);
	return (is_sound && is_equality(test)) ||
	       error_set(error, ERROR_USAGE, "'%s' takes == or != with %s", test->name,
			 format == FORMAT_IPV6
				 ? "an address such as ::1 or fe80::/10"
				 : "bytes such as 02:fe:00; for text, read it with :string");
}

/* For `&`: one name, whose bits are the mask. */
static bool bind_flag(const predicate *test, const struct value_type *type,
		      struct bound_test *bound)
{
	struct bound_test named = { 0 };
	if (test->comparison != COMPARE_BITS || !type->enumerators ||
	    !bind_name(type, test->value, &named))
		return false;
	bound->mask = named.ranges[0].low;
	return true;
}

static bool refuse_unsigned(const char *name, GError **error)
{
	error_set(error, ERROR_USAGE, "'%s' is unsigned, so it is never below 0", name);
	error_hint(error, "If it is a signed number, cast it in the probe, as in $retval:s32.");
	return error_hint(
		error, "If it is a pointer that may hold an error, test: %s > 0xfffffffffffff000",
		name);
}

static bool refuse_value(const predicate *test, GError **error)
{
	error_set(error, ERROR_USAGE, "'%s' cannot be compared with '%s'", test->name, test->value);
	return error_hint(error,
			  "It takes a number; or with == and !=, a name that kp shows for it.");
}

static bool bind_number(const predicate *test, const struct value_type *type,
			struct bound_test *bound, GError **error)
{
	wide number;
	if (test->comparison == COMPARE_GLOB)
		return error_set(error, ERROR_USAGE, "'%s' is a number, and ~ is for strings",
				 test->name);
	if (type->format == FORMAT_IPV4 && bind_ipv4(test, bound))
		return true;
	if (type->kind == VALUE_CHARACTER && test->is_quoted && strlen(test->value) == 1)
		number = (int64_t)extend_bits((uint8_t)*test->value, type->bits, type->is_signed);
	else if (!parse_number(test, &number))
		return (is_equality(test) && bind_name(type, test->value, bound)) ||
		       bind_flag(test, type, bound) || refuse_value(test, error);

	if (test->comparison == COMPARE_BITS) {
		if (number != floorl(number) || fabsl(number) > UINT64_MAX)
			return refuse_value(test, error);
		bound->mask = bits_of_integer(number);
	} else if (type->kind == VALUE_FLOAT) {
		bind_real(type->bits == FLOAT_BITS, test->comparison, (double)number, bound);
	} else if (test->comparison == COMPARE_LESS && number <= 0 && !type->is_signed &&
		   !hides_errors(type)) {
		return refuse_unsigned(test->name, error);
	} else {
		bind_integer(type, test->comparison, number, bound);
	}
	return true;
}

static bool bind_to_field(const predicate *test, const GArray *fields, guint index, predicate *into,
			  GError **error)
{
	const struct field *tested = &g_array_index(fields, struct field, index);
	predicate *copy = predicate_new(PREDICATE_TEST);
	copy->name = g_strdup(test->name);
	copy->value = g_strdup(test->value);
	copy->comparison = test->comparison;
	copy->test.field = index;
	copy->test.is_inverted = test->comparison == COMPARE_UNEQUAL;
	g_ptr_array_add(into->operands, copy);
	if (tested->count)
		return error_set(error, ERROR_USAGE, "'%s' is an array, which a filter cannot test",
				 test->name);
	if (tested->type.kind == VALUE_TEXT && tested->type.format > FORMAT_COUNTED)
		return bind_bytes(test, tested->type.format, &copy->test, error);
	return tested->type.kind == VALUE_TEXT
		       ? bind_text(test, &copy->test, error)
		       : bind_number(test, &tested->type, &copy->test, error);
}

/* A hit has at most one of the fields that share a name, so any of them may pass. */
/* A number that has no such name is unequal to it. Any other test that does not suit fails. */
static void settle_unsuited(const predicate *test, const struct field *tested, predicate *any)
{
	if (test->comparison != COMPARE_UNEQUAL || tested->count || tested->type.kind == VALUE_TEXT)
		g_ptr_array_remove_index(any->operands, any->operands->len - 1);
}

/* The results of many functions have many types, so it is enough that the test suits one. */
static predicate *bind_test(const predicate *test, const GArray *fields, bool is_one_of_many,
			    GError **error)
{
	g_autoptr(predicate) any = predicate_new(PREDICATE_ANY);
	g_autoptr(GError) first = NULL;
	bool suits_one = is_one_of_many;
	for (guint i = 0; i < fields->len; i++) {
		const struct field *tested = &g_array_index(fields, struct field, i);
		if (g_strcmp0(tested->name, test->name) != 0)
			continue;
		if (bind_to_field(test, fields, i, any, first ? NULL : &first))
			suits_one = true;
		else
			settle_unsuited(test, tested, any);
	}
	if (first && !suits_one) {
		g_propagate_error(error, g_steal_pointer(&first));
		return NULL;
	}
	return any->operands->len == 1 ? g_ptr_array_steal_index(any->operands, 0)
				       : g_steal_pointer(&any);
}

static predicate *bind_tree(const predicate *parsed, const GArray *fields, bool is_one_of_many,
			    GError **error)
{
	if (parsed->kind == PREDICATE_TEST)
		return bind_test(parsed, fields, is_one_of_many, error);
	g_autoptr(predicate) node = predicate_new(parsed->kind);
	for (guint i = 0; i < parsed->operands->len; i++) {
		predicate *operand =
			bind_tree(parsed->operands->pdata[i], fields, is_one_of_many, error);
		if (!operand)
			return NULL;
		g_ptr_array_add(node->operands, operand);
	}
	return g_steal_pointer(&node);
}

predicate *predicate_bind(const predicate *parsed, const GArray *fields, GError **error)
{
	return bind_tree(parsed, fields, false, error);
}

predicate *predicate_bind_among_many(const predicate *parsed, const GArray *fields)
{
	return bind_tree(parsed, fields, true, NULL);
}

bool predicate_check_types(const predicate *parsed, const GArray *fields, GError **error)
{
	g_autoptr(predicate) bound = predicate_bind(parsed, fields, error);
	return bound;
}

bool predicate_check_names(const predicate *parsed, const GPtrArray *names, const char *owner,
			   GError **error)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(parsed);
	g_autoptr(GPtrArray) different = g_ptr_array_new();
	for (guint i = 0; i < names->len; i++)
		if (!g_ptr_array_find_with_equal_func(different, names->pdata[i], g_str_equal,
						      NULL))
			g_ptr_array_add(different, names->pdata[i]);
	for (guint i = 0; i < tests->len; i++) {
		const char *name = ((const predicate *)tests->pdata[i])->name;
		if (g_ptr_array_find_with_equal_func(different, name, g_str_equal, NULL))
			continue;
		g_autofree char *list = text_list(different, MAX_NAMES_SHOWN);
		error_set(error, ERROR_USAGE, "%s has no field '%s' to filter on", owner, name);
		return error_hint(
			error,
			"Its fields are: %s. A variable must be among the probe's arguments.",
			list);
	}
	return true;
}
