#include "capture/traced_pushdown.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

enum {
	MOST_FIELDS_SHOWN = 32,
	KERNEL_FILTER_MOST_BYTES = 4000,
};

static const struct traced_column *find_column(const struct traced_site *traced, const char *name)
{
	for (guint i = 0; i < traced->columns->len; i++) {
		const struct traced_column *column =
			&g_array_index(traced->columns, struct traced_column, i);
		if (g_str_equal(column->field->name, name))
			return column;
	}
	return NULL;
}

static bool is_common(const char *name)
{
	return g_strv_contains((const char *[]){ FILTER_COMM, FILTER_CPU, FILTER_THREAD, NULL },
			       name);
}

static bool refuse_field(const GPtrArray *sites, const char *field, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < sites->len; i++) {
		const GArray *columns = ((const struct traced_site *)sites->pdata[i])->columns;
		for (guint j = 0; j < columns->len; j++) {
			const char *name =
				g_array_index(columns, struct traced_column, j).field->name;
			if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
				g_ptr_array_add(names, (char *)name);
		}
	}
	if (traced_site_is_return(sites->pdata[0]))
		g_ptr_array_add(names, FILTER_DURATION);
	g_ptr_array_add(names, FILTER_COMM);
	g_ptr_array_add(names, FILTER_CPU);
	g_ptr_array_add(names, FILTER_THREAD);
	g_autofree char *list = text_list(names, MOST_FIELDS_SHOWN);
	error_set(error, ERROR_USAGE, "%s has no field '%s' to filter on",
		  ((const struct traced_site *)sites->pdata[0])->label, field);
	return error_hint(
		error, "Its fields are: %s. A variable must be among the probe's arguments.", list);
}

static bool is_equality(const struct filter_test *test)
{
	return test->comparison == COMPARE_EQUAL || test->comparison == COMPARE_UNEQUAL;
}

/* @column is NULL for a field that is not an argument. */
static bool check_test(const struct filter_test *test, const struct traced_column *column,
		       GError **error)
{
	bool is_text =
		column ? trace_field_is_text(column->field) : g_str_equal(test->field, FILTER_COMM);

	bool is_number = test->operand == OPERAND_INTEGER || test->operand == OPERAND_REAL;
	if (column && column->field->is_array)
		return error_set(error, ERROR_USAGE, "'%s' is an array, which a filter cannot test",
				 test->field);
	if (is_text)
		return is_equality(test) || test->comparison == COMPARE_GLOB ||
		       error_set(error, ERROR_USAGE, "'%s' is a string, so it takes ==, != or ~",
				 test->field);
	if (test->comparison == COMPARE_GLOB)
		return error_set(error, ERROR_USAGE, "'%s' is a number, and ~ is for strings",
				 test->field);
	if (column && is_number && test->comparison == COMPARE_LESS && test->number <= 0 &&
	    !traced_column_is_signed(column) && !traced_column_hides_errors(column))
		return event_refuse_unsigned(test->field, error);
	if (test->operand == OPERAND_INTEGER || (is_number && test->comparison != COMPARE_BITS) ||
	    (is_equality(test) && column &&
	     traced_column_has_label(column, test->text + (*test->text == '-'))))
		return true;
	error_set(error, ERROR_USAGE, "'%s' cannot be compared with '%s'", test->field, test->text);
	return error_hint(
		error, "It takes a number; or with == and !=, a name that kp trace shows for it.");
}

static bool check_field(const GPtrArray *sites, const struct filter_test *test, GError **error)
{
	for (guint i = 0; i < sites->len; i++) {
		const struct traced_column *column = find_column(sites->pdata[i], test->field);
		if (column)
			return check_test(test, column, error);
	}
	if (is_common(test->field) ||
	    (g_str_equal(test->field, FILTER_DURATION) && traced_site_is_return(sites->pdata[0])))
		return check_test(test, NULL, error);
	return refuse_field(sites, test->field, error);
}

/* The kernel cuts a number to the size and sign of the field. */
static bool fits(long double number, const struct trace_field *field)
{
	long double half = (long double)(UINT64_C(1) << (field->size * CHAR_BIT - 1));
	return field->value.is_signed ? number >= -half && number < half
				      : number >= 0 && number < 2 * half;
}

static bool kernel_can_test(const struct traced_site *traced, const struct filter_test *test)
{
	const struct traced_column *column = find_column(traced, test->field);
	if (traced->site->step == CALL_ENTER) /* Each of its hits ends a phase. */
		return false;
	if (column &&
	    (column->is_unavailable || (traced_column_hides_errors(column) && !is_equality(test))))
		return false;
	if (column && trace_field_is_text(column->field))
		return test->operand == OPERAND_STRING;
	if (column)
		return traced_column_is_plain(column) && test->operand == OPERAND_INTEGER &&
		       fits(test->number, column->field);
	if (!is_common(test->field) || (traced->entry && find_column(traced->entry, test->field)))
		return false;
	if (g_str_equal(test->field, FILTER_COMM))
		return test->operand == OPERAND_STRING;
	return g_str_equal(test->field, FILTER_THREAD) && test->operand == OPERAND_INTEGER &&
	       test->number >= 0 && test->number <= G_MAXINT;
}

/* A tail call has no result, and kp counts those that a filter drops for that reason. */
static bool is_filtered_early(const struct traced_site *traced)
{
	return !traced_site_is_helper(traced) && traced->site->role != ROLE_TAIL_CALL;
}

static bool kernel_can_filter(const GPtrArray *sites, const GPtrArray *tests)
{
	for (guint i = 0; i < sites->len; i++)
		for (guint j = 0; is_filtered_early(sites->pdata[i]) && j < tests->len; j++)
			if (!kernel_can_test(sites->pdata[i], tests->pdata[j]))
				return false;
	return true;
}

bool traced_sites_apply_filter(const GPtrArray *sites, const traced_filter *parsed,
			       const char *text, GError **error)
{
	const GPtrArray *tests = traced_filter_tests(parsed);
	for (guint i = 0; i < tests->len; i++)
		if (!check_field(sites, tests->pdata[i], error))
			return false;
	bool is_early = strlen(text) <= KERNEL_FILTER_MOST_BYTES && kernel_can_filter(sites, tests);
	log_verbose("the filter '%s' is applied by %s", text, is_early ? "the kernel" : "kp");
	for (guint i = 0; is_early && i < sites->len; i++) {
		struct traced_site *traced = sites->pdata[i];
		traced->is_filtered_early = true;
		if (is_filtered_early(traced) && !traced->event->filter &&
		    !event_add_filter(traced->event, text, error))
			return false;
	}
	return true;
}
