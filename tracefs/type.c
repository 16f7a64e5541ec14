#include "tracefs/type.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/number.h"

static const char *const type_names[] = {
	[FETCH_TYPE_UNSIGNED] = "u",	  [FETCH_TYPE_SIGNED] = "s",
	[FETCH_TYPE_HEX] = "x",		  [FETCH_TYPE_BITFIELD] = "b",
	[FETCH_TYPE_CHAR] = "char",	  [FETCH_TYPE_STRING] = "string",
	[FETCH_TYPE_USTRING] = "ustring", [FETCH_TYPE_SYMBOL] = "symbol",
	[FETCH_TYPE_SYMSTR] = "symstr",	  [FETCH_TYPE_DENTRY_NAME] = "%pd",
	[FETCH_TYPE_FILE_NAME] = "%pD",
};

/* 0 unless @text is the size of a number. */
static unsigned parse_bits(const char *text)
{
	static const char *const sizes[] = { "8", "16", "32", "64" };
	for (unsigned i = 0; i < G_N_ELEMENTS(sizes); i++)
		if (g_str_equal(text, sizes[i]))
			return 8U << i;
	return 0;
}

static bool parse_bitfield(const char *text, struct fetch_type *type, GError **error)
{
	const char *at = text + 1;
	uint64_t width = 0;
	uint64_t shift = 0;
	if (number_take(&at, &width) && *at++ == '@' && number_take(&at, &shift) && *at++ == '/')
		type->bits = parse_bits(at);
	if (!type->bits || !width || width > type->bits || shift > type->bits - width) {
		error_set(error, ERROR_USAGE, "bad bitfield type %s", text);
		return error_hint(error,
				  "Write bWIDTH@LOWEST_BIT/CONTAINER, as in b4@2/32. The bits "
				  "must lie in a container of 8, 16, 32 or 64.");
	}
	type->kind = FETCH_TYPE_BITFIELD;
	type->width = (unsigned)width;
	type->shift = (unsigned)shift;
	return true;
}

static bool parse_element(const char *text, struct fetch_type *type, GError **error)
{
	if (text[0] == 'b' && g_ascii_isdigit(text[1]))
		return parse_bitfield(text, type, error);
	for (unsigned kind = FETCH_TYPE_UNSIGNED; kind < G_N_ELEMENTS(type_names); kind++) {
		if (kind == FETCH_TYPE_BITFIELD || !g_str_has_prefix(text, type_names[kind]))
			continue;
		const char *rest = text + strlen(type_names[kind]);
		type->kind = (enum fetch_type_kind)kind;
		type->bits = kind <= FETCH_TYPE_HEX ? parse_bits(rest) : 0;
		if (type->bits || !*rest)
			return true;
	}
	if (*text)
		error_set(error, ERROR_USAGE, "unknown type %s", text);
	else
		error_set(error, ERROR_USAGE, "a type must follow the colon");
	error_hint(error, "The types are u8 u16 u32 u64, s8 s16 s32 s64, x8 x16 x32 x64, "
			  "u s x (the variable's size),");
	return error_hint(error, "char, string, ustring, symbol, symstr, %%pd, %%pD, "
				 "bWIDTH@LOWEST_BIT/CONTAINER and TYPE[N].");
}

static bool parse_count(const char *text, const char *bracket, struct fetch_type *type,
			GError **error)
{
	const char *at = bracket + 1;
	uint64_t count;
	if (!number_take(&at, &count) || !g_str_equal(at, "]") || !count ||
	    count > FETCH_MOST_ELEMENTS) {
		error_set(error, ERROR_USAGE, "bad array type %s", text);
		return error_hint(error, "Write TYPE[N] with N from 1 to %d, as in x8[16].",
				  FETCH_MOST_ELEMENTS);
	}
	if (type->kind == FETCH_TYPE_DENTRY_NAME || type->kind == FETCH_TYPE_FILE_NAME ||
	    type->kind == FETCH_TYPE_SYMSTR)
		return error_set(error, ERROR_USAGE, "the kernel has no arrays of %s",
				 type_names[type->kind]);
	type->count = (unsigned)count;
	return true;
}

bool fetch_type_parse(const char *text, struct fetch_type *type, GError **error)
{
	*type = (struct fetch_type){ 0 };
	size_t length = strcspn(text, "[");
	g_autofree char *element = g_strndup(text, length);
	return parse_element(element, type, error) &&
	       (!text[length] || parse_count(text, text + length, type, error));
}

char *fetch_type_format(const struct fetch_type *type)
{
	if (type->kind == FETCH_TYPE_NONE)
		return NULL;
	GString *out = g_string_new(type_names[type->kind]);
	if (type->kind == FETCH_TYPE_BITFIELD)
		g_string_append_printf(out, "%u@%u/", type->width, type->shift);
	if (type->bits && type->kind <= FETCH_TYPE_BITFIELD)
		g_string_append_printf(out, "%u", type->bits);
	if (type->count)
		g_string_append_printf(out, "[%u]", type->count);
	return g_string_free(out, FALSE);
}

bool fetch_type_is_string(const struct fetch_type *type)
{
	return type->kind == FETCH_TYPE_STRING || type->kind == FETCH_TYPE_USTRING;
}

bool fetch_type_lacks_size(const struct fetch_type *type)
{
	return type->kind >= FETCH_TYPE_UNSIGNED && type->kind <= FETCH_TYPE_HEX && !type->bits;
}

bool fetch_type_is_number(const struct fetch_type *type)
{
	return type->kind == FETCH_TYPE_UNSIGNED || type->kind == FETCH_TYPE_SIGNED ||
	       type->kind == FETCH_TYPE_HEX;
}

unsigned fetch_size_for(uint64_t bits)
{
	return bits <= 8 ? 8 : bits <= 16 ? 16 : bits <= 32 ? 32 : 64;
}
