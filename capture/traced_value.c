#include "capture/traced_value.h"

#include "base/errno_name.h"
#include "value/type.h"
#include <limits.h>
#include <unistd.h>

enum {
	WORD_BITS = 64,
	MOST_ERRNO = 4095,
	NULL_PAGE_BYTES = 4096,
	ADDRESS_BITS = 57,
	UPROBE_HEADER_BYTES = 16,
};

enum errno_rule traced_errno_rule(const char *name, const struct plan_argument *meaning,
				  bool in_program, bool all_results)
{
	static const char *const errors[] = { "errno", "errnum", "saved_errno", "sk_err", NULL };
	static const char *const results[] = { "err", "error", "ret", "retval", "rc", "res", NULL };
	static const char *const types[] = { "error_t", "errno_t", NULL };
	const char *type = meaning && meaning->type_name ? meaning->type_name : "";
	if (g_strv_contains(errors, name) || g_strv_contains(types, type))
		return ERRNO_EITHER_SIGN;
	bool is_result = (meaning && meaning->is_result) || g_strv_contains(results, name);
	bool is_pointer = meaning && meaning->kind == VALUE_KIND_POINTER;
	return (in_program ? is_result && all_results : is_result || is_pointer) ? ERRNO_NEGATIVE
										 : ERRNO_NEVER;
}

const char *traced_errno_name(enum errno_rule rule, uint64_t number)
{
	if (-number <= MOST_ERRNO)
		number = -number;
	else if (rule != ERRNO_EITHER_SIGN)
		return NULL;
	if (!rule || !number || number > MOST_ERRNO)
		return NULL;
	return errno_name((unsigned)number);
}

static uint64_t cut(uint64_t number, unsigned bits, bool is_signed)
{
	if (!bits || bits >= WORD_BITS)
		return number;
	uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
	return ((number & ~(UINT64_MAX << bits)) ^ sign) - sign;
}

static const char *name_enumerator(const struct plan_argument *meaning, uint64_t number)
{
	for (guint i = 0; meaning->enumerators && i < meaning->enumerators->len; i++) {
		const struct type_enumerator *known =
			&g_array_index(meaning->enumerators, struct type_enumerator, i);
		if (cut((uint64_t)known->value, meaning->bits, meaning->is_signed) == number)
			return known->name;
	}
	return NULL;
}

static double float_of(uint64_t bits, unsigned size)
{
	union {
		uint64_t bits;
		uint32_t low;
		double wide;
		float narrow;
	} view = { bits };
	if (size == WORD_BITS)
		return view.wide;
	view.low = (uint32_t)bits;
	return view.narrow;
}

static bool has_meaning(const struct traced_column *column)
{
	const struct plan_argument *meaning = column->meaning;
	return meaning && meaning->kind != VALUE_KIND_RAW && meaning->kind != VALUE_KIND_STRING &&
	       meaning->kind != VALUE_KIND_ARRAY;
}

static bool is_computed(const struct plan_argument *meaning)
{
	return meaning && (meaning->scale != 1 || meaning->addend);
}

static void read_plain_number(const struct traced_column *column, struct traced_value *value)
{
	const struct trace_field *field = column->field;
	if (is_computed(column->meaning))
		value->number = value->number * column->meaning->scale + column->meaning->addend;
	value->number = cut(value->number, field->element_size * CHAR_BIT,
			    field->value.is_signed && !(field->value.kind == VALUE_HEX));
	value->kind = (field->value.kind == VALUE_HEX) ? TRACED_HEX
		      : field->value.is_signed	       ? TRACED_SIGNED
						       : TRACED_UNSIGNED;
}

static void read_typed_number(const struct plan_argument *meaning, struct traced_value *value)
{
	value->number = cut(value->number * meaning->scale + meaning->addend, meaning->bits,
			    meaning->is_signed);
	value->kind = meaning->is_signed ? TRACED_SIGNED : TRACED_UNSIGNED;
	if (meaning->kind == VALUE_KIND_POINTER) {
		value->kind = TRACED_HEX;
	} else if (meaning->kind == VALUE_KIND_BOOLEAN && value->number <= 1) {
		value->kind = TRACED_BOOLEAN;
	} else if (meaning->kind == VALUE_KIND_CHARACTER) {
		value->kind = TRACED_CHARACTER;
	} else if (meaning->kind == VALUE_KIND_ENUM) {
		value->label = name_enumerator(meaning, value->number);
	} else if (meaning->kind == VALUE_KIND_FLOAT) {
		value->kind = TRACED_FLOAT;
		value->real = float_of(value->number, meaning->bits);
	}
}

/* A kprobe reads PATH_MAX bytes of a string. A uprobe has one page for all of its arguments. */
static bool is_cut(const struct traced_column *column, struct bytes text, struct bytes raw)
{
	if (!column->meaning || !text.size)
		return false;
	if (!column->in_program)
		return text.size + 1 >= PATH_MAX;
	return text.data + text.size + 1 - raw.data >= UPROBE_HEADER_BYTES + getpagesize();
}

static struct traced_value read_one(const struct traced_column *column, struct bytes raw,
				    size_t index)
{
	struct datum found = trace_field_read(column->field, raw, index);
	struct traced_value value = { column->field->name, TRACED_FAULT, .number = found.number,
				      .column = column };
	if (datum_is_read(&found) && found.type->kind == VALUE_TEXT) {
		value.kind = TRACED_TEXT;
		value.text = found.text;
		value.is_cut = is_cut(column, found.text, raw);
	}
	if (!datum_is_read(&found))
		return value;
	if (has_meaning(column))
		read_typed_number(column->meaning, &value);
	else
		read_plain_number(column, &value);
	if (!value.label && (value.kind == TRACED_SIGNED || value.kind == TRACED_UNSIGNED ||
			     value.kind == TRACED_HEX))
		value.label = traced_errno_name(column->errno_rule, value.number);
	return value;
}

/* NULL, an ERR_PTR or a poison value: nothing is ever mapped there. */
static bool is_wild(uint64_t pointer, bool in_program)
{
	if (pointer < NULL_PAGE_BYTES || -pointer <= MOST_ERRNO)
		return true;
	/* Elsewhere the top byte may hold a tag. */
	return arch_of_host() == &arch_x86_64 && pointer >> ADDRESS_BITS &&
	       (in_program || ~pointer >> ADDRESS_BITS);
}

struct traced_value traced_value_read(const struct traced_column *column, struct bytes raw)
{
	const struct trace_field *field = column->field;
	if (column->is_unavailable)
		return (struct traced_value){ field->name, TRACED_UNAVAILABLE };
	for (guint i = 0; column->pointers && i < column->pointers->len; i++)
		if (is_wild(trace_field_read(column->pointers->pdata[i], raw, 0).number,
			    column->in_program))
			return (struct traced_value){ field->name, TRACED_FAULT };
	if (!field->is_array)
		return read_one(column, raw, 0);
	return (struct traced_value){ field->name, TRACED_ARRAY,
				      .number = trace_field_count(field, raw), .column = column,
				      .raw = raw };
}

struct traced_value traced_value_element(const struct traced_value *array, size_t index)
{
	return read_one(array->column, array->raw, index);
}

bool traced_column_is_plain(const struct traced_column *column)
{
	const struct plan_argument *meaning = column->meaning;
	if (is_computed(meaning) || column->field->is_array)
		return false;
	return !has_meaning(column) ||
	       (meaning->kind != VALUE_KIND_FLOAT &&
		meaning->is_signed == column->field->value.is_signed &&
		(!meaning->is_signed || meaning->bits == column->field->size * CHAR_BIT));
}

bool traced_column_is_signed(const struct traced_column *column)
{
	if (!has_meaning(column))
		return column->field->value.is_signed && column->field->value.kind != VALUE_HEX;
	return column->meaning->is_signed || column->meaning->kind == VALUE_KIND_FLOAT;
}

bool traced_column_hides_errors(const struct traced_column *column)
{
	return column->errno_rule && !traced_column_is_signed(column) &&
	       column->field->size == sizeof(uint64_t);
}

bool traced_value_is_negative(const struct traced_value *value)
{
	if (value->kind == TRACED_SIGNED || value->kind == TRACED_CHARACTER)
		return (int64_t)value->number < 0;
	return value->number && -value->number <= MOST_ERRNO && value->column &&
	       value->column->errno_rule;
}

bool traced_column_has_label(const struct traced_column *column, const char *name)
{
	const GArray *enumerators = column->meaning ? column->meaning->enumerators : NULL;
	for (guint i = 0; enumerators && i < enumerators->len; i++)
		if (!g_strcmp0(g_array_index(enumerators, struct type_enumerator, i).name, name))
			return true;
	for (uint64_t number = 1; number <= MOST_ERRNO; number++)
		if (!g_strcmp0(traced_errno_name(column->errno_rule, -number), name))
			return true;
	return false;
}
