#include "value/datum.h"

#include <arpa/inet.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/append.h"
#include "base/errno_name.h"
#include "value/expr.h"

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

enum {
	MAX_ERRNO = 4095,
	FLOAT_BITS = 32,
};

struct value_type value_type_copy(const struct value_type *type)
{
	struct value_type copy = *type;
	if (copy.enumerators)
		g_array_ref(copy.enumerators);
	return copy;
}

void value_type_clear(struct value_type *type)
{
	g_clear_pointer(&type->enumerators, g_array_unref);
}

static guint count_enumerators(const struct value_type *type)
{
	return type->enumerators ? type->enumerators->len : 0;
}

static const struct enumerator *enumerator_at(const struct value_type *type, guint index)
{
	return &g_array_index(type->enumerators, struct enumerator, index);
}

bool value_type_equal(const struct value_type *left, const struct value_type *right)
{
	if (left->kind != right->kind || left->bits != right->bits ||
	    left->is_signed != right->is_signed || left->errno_rule != right->errno_rule ||
	    left->format != right->format || count_enumerators(left) != count_enumerators(right))
		return false;
	for (guint i = 0; i < count_enumerators(left); i++)
		if (enumerator_at(left, i)->value != enumerator_at(right, i)->value ||
		    !g_str_equal(enumerator_at(left, i)->name, enumerator_at(right, i)->name))
			return false;
	return true;
}

static void clear_enumerator(void *data)
{
	g_free(((struct enumerator *)data)->name);
}

void value_type_add_enumerator(struct value_type *type, const char *name, uint64_t value)
{
	if (!type->enumerators) {
		type->enumerators = g_array_new(FALSE, FALSE, sizeof(struct enumerator));
		g_array_set_clear_func(type->enumerators, clear_enumerator);
	}
	struct enumerator added = { g_strdup(name),
				    extend_bits(value, type->bits, type->is_signed) };
	g_array_append_val(type->enumerators, added);
}

enum errno_rule errno_rule_of(struct errno_clues clues)
{
	static const char *const errors[] = { "errno", "errnum", "saved_errno", "sk_err", NULL };
	static const char *const results[] = { "err", "error", "ret", "retval", "rc", "res", NULL };
	static const char *const types[] = { "error_t", "errno_t", NULL };
	if (g_strv_contains(errors, clues.name) ||
	    (clues.type_name && g_strv_contains(types, clues.type_name)))
		return ERRNO_EITHER_SIGN;
	bool is_result = clues.is_result || g_strv_contains(results, clues.name);
	if (clues.in_program)
		return is_result && clues.all_results ? ERRNO_BELOW_MINUS_ONE : ERRNO_NEVER;
	return is_result || clues.is_pointer ? ERRNO_NEGATIVE : ERRNO_NEVER;
}

static const char *name_errno(enum errno_rule rule, uint64_t number)
{
	if (!rule || !number || (rule == ERRNO_BELOW_MINUS_ONE && number == UINT64_MAX))
		return NULL;
	if (-number <= MAX_ERRNO)
		return errno_name((unsigned)-number);
	return rule == ERRNO_EITHER_SIGN && number <= MAX_ERRNO ? errno_name((unsigned)number)
								: NULL;
}

const char *datum_label(const struct datum *value)
{
	const struct value_type *type = value->type;
	if (value->state != DATUM_READ || type->kind > VALUE_HEX)
		return NULL;
	for (guint i = 0; i < count_enumerators(type); i++)
		if (enumerator_at(type, i)->value == value->number)
			return enumerator_at(type, i)->name;
	return name_errno(type->errno_rule, value->number);
}

double datum_real(const struct datum *value)
{
	union {
		uint64_t bits;
		uint32_t low;
		double wide;
		float narrow;
	} view = { value->number };
	if (value->type->bits != FLOAT_BITS)
		return view.wide;
	view.low = (uint32_t)value->number;
	return view.narrow;
}

int datum_compare(const struct datum *left, const struct datum *right)
{
	if (!datum_is_read(left) || !datum_is_read(right))
		return ORDER(left->state, right->state);
	if (left->type->kind == VALUE_TEXT) {
		size_t common = MIN(left->text.size, right->text.size);
		int order = common ? memcmp(left->text.data, right->text.data, common) : 0;
		return order ? order : ORDER(left->text.size, right->text.size);
	}
	if (left->type->kind == VALUE_FLOAT && islessgreater(datum_real(left), datum_real(right)))
		return ORDER(datum_real(left), datum_real(right));
	return left->type->is_signed ? ORDER((int64_t)left->number, (int64_t)right->number)
				     : ORDER(left->number, right->number);
}

const char *datum_state_name(enum datum_state state)
{
	static const char *const names[] = {
		[DATUM_CUT] = "cut",
		[DATUM_FAULT] = "fault",
		[DATUM_UNAVAILABLE] = "unavailable",
		[DATUM_UNSEEN] = "unseen",
		[DATUM_ABSENT] = "unavailable",
		[DATUM_MISSING] = "missing",
	};
	return names[MIN(state, DATUM_MISSING)];
}

/* The shortest text that reads back as the same float or double. */
static void append_real(const struct datum *value, GString *out)
{
	double real = datum_real(value);
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		g_snprintf(text, sizeof(text), "%.*g", digits, real);
		if ((value->type->bits == FLOAT_BITS ? strtof(text, NULL) : strtod(text, NULL)) ==
		    real)
			break;
	}
	append_text(out, text);
}

/* As in C, so that no string can pass for the end of itself or for another field. */
static void append_quoted(GString *out, struct bytes text, char quote)
{
	const char *start = text.data ? (const char *)text.data : "";
	g_string_append_c(out, quote);
	for (size_t i = 0, done = 0; i <= text.size; i++) {
		bool is_escaped = i < text.size &&
				  (start[i] == quote || start[i] == '\\' || start[i] == '\n');
		if (i < text.size && !is_escaped)
			continue;
		append_printable(out, start + done, i - done);
		if (is_escaped)
			append_bytes(out, (char[]){ '\\', start[i] == '\n' ? 'n' : start[i] }, 2);
		done = i + 1;
	}
	g_string_append_c(out, quote);
}

static void append_hex_bytes(GString *out, struct bytes bytes, const char *separator)
{
	for (size_t i = 0; i < bytes.size; i++) {
		append_text(out, i ? separator : "");
		append_spell(append_room(out, 2), 2, bytes.data[i], 16);
	}
}

static void append_address(GString *out, int family, const void *bytes)
{
	char text[INET6_ADDRSTRLEN];
	append_text(out, inet_ntop(family, bytes, text, sizeof(text)));
}

static void append_binary(const struct datum *value, unsigned style, GString *out)
{
	if (value->type->format == FORMAT_IPV6 && value->text.size == IPV6_BYTES) {
		append_address(out, AF_INET6, value->text.data);
	} else if (value->type->format == FORMAT_MAC || style & DATUM_UNQUOTED) {
		append_hex_bytes(out, value->text, value->type->format == FORMAT_MAC ? ":" : "");
	} else {
		g_string_append_c(out, '<');
		append_hex_bytes(out, value->text, " ");
		g_string_append_c(out, '>');
	}
}

static void append_string(const struct datum *value, unsigned style, GString *out)
{
	if (value->type->format > FORMAT_COUNTED)
		append_binary(value, style, out);
	else if (!(style & DATUM_UNQUOTED))
		append_quoted(out, value->text, '"');
	else if (value->text.size)
		append_printable(out, (const char *)value->text.data, value->text.size);
	if (value->state == DATUM_CUT)
		append_text(out, "...");
}

static void append_number(const struct datum *value, GString *out)
{
	const struct value_type *type = value->type;
	if (type->format == FORMAT_IPV4) {
		append_address(out, AF_INET, &(uint32_t){ g_htonl((uint32_t)value->number) });
	} else if (type->kind == VALUE_HEX || type->kind == VALUE_SYMBOL) {
		append_text(out, "0x");
		append_hex(out, extend_bits(value->number, type->bits, false), 0);
	} else if (type->kind == VALUE_BOOLEAN && value->number <= 1) {
		append_text(out, value->number ? "true" : "false");
	} else if (type->kind == VALUE_FLOAT) {
		append_real(value, out);
	} else if (type->is_signed) {
		append_signed(out, (int64_t)value->number, 0);
	} else {
		append_unsigned(out, value->number, 0);
	}
}

/* "A|B", and in hexadecimal the bits that have no name. NULL if none has one. */
static char *name_flags(const struct datum *value)
{
	GString *names = g_string_new(NULL);
	uint64_t rest = value->number;
	for (guint i = 0; i < count_enumerators(value->type); i++) {
		const struct enumerator *flag = enumerator_at(value->type, i);
		if (!flag->value || (rest & flag->value) != flag->value)
			continue;
		g_string_append_printf(names, "%s%s", names->len ? "|" : "", flag->name);
		rest &= ~flag->value;
	}
	if (rest && names->len)
		g_string_append_printf(names, "|0x%" G_GINT64_MODIFIER "x",
				       extend_bits(rest, value->type->bits, false));
	return g_string_free(names, !names->len);
}

char *datum_name(const struct datum *value, const struct symbol_hook *symbols)
{
	if (value->state == DATUM_READ && value->type->format == FORMAT_FLAGS &&
	    !datum_label(value))
		return name_flags(value);
	if (value->state != DATUM_READ || value->type->kind != VALUE_SYMBOL)
		return g_strdup(datum_label(value));
	uint64_t start = 0;
	const char *name = symbols && symbols->resolve
				   ? symbols->resolve(symbols->data, value->number, &start)
				   : NULL;
	if (!name || start == value->number)
		return g_strdup(name);
	return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", name, value->number - start);
}

static void append_label(const struct datum *value, const struct symbol_hook *symbols, GString *out)
{
	bool is_made = value->type->kind == VALUE_SYMBOL || value->type->format == FORMAT_FLAGS;
	g_autofree char *made = is_made ? datum_name(value, symbols) : NULL;
	const char *label = made ? made : datum_label(value);
	bool is_letter = value->type->kind == VALUE_CHARACTER && value->number >= ' ' &&
			 value->number <= '~';
	if (!label && !is_letter)
		return;
	append_text(out, " (");
	if (label)
		append_printable(out, label, strlen(label));
	else
		append_quoted(out, (struct bytes){ (uint8_t[]){ (uint8_t)value->number }, 1 },
			      '\'');
	g_string_append_c(out, ')');
}

void datum_print(const struct datum *value, unsigned style, const struct symbol_hook *symbols,
		 GString *out)
{
	if (!datum_is_read(value)) {
		g_string_append_printf(out, "(%s)", datum_state_name(value->state));
	} else if (value->type->kind == VALUE_TEXT) {
		append_string(value, style, out);
	} else {
		append_number(value, out);
		if (!(style & DATUM_UNLABELED))
			append_label(value, symbols, out);
	}
}

char *datum_format(const struct datum *value, unsigned style, const struct symbol_hook *symbols)
{
	GString *out = g_string_new(NULL);
	datum_print(value, style, symbols, out);
	return g_string_free(out, FALSE);
}

json_object *datum_to_json(const struct datum *value)
{
	const struct value_type *type = value->type;
	if (!datum_is_read(value))
		return NULL;
	if (type->kind == VALUE_BOOLEAN && value->number <= 1)
		return json_object_new_boolean(value->number != 0);
	if (type->kind != VALUE_HEX && type->kind < VALUE_FLOAT && type->format != FORMAT_IPV4)
		return type->is_signed ? json_object_new_int64((int64_t)value->number)
				       : json_object_new_uint64(value->number);
	if (type->kind == VALUE_TEXT && type->format <= FORMAT_COUNTED)
		return json_counted_text((const char *)value->text.data, value->text.size);
	struct datum whole = *value;
	whole.state = DATUM_READ;
	g_autofree char *text = datum_format(&whole, DATUM_UNLABELED | DATUM_UNQUOTED, NULL);
	/* JSON has no number for an infinity or a NaN, so those are strings. */
	return type->kind == VALUE_FLOAT && isfinite(datum_real(value))
		       ? json_object_new_double_s(datum_real(value), text)
		       : json_text(text);
}
