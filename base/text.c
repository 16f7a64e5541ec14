#include "base/text.h"

#include <stdbool.h>
#include <string.h>

void text_append_printable(GString *out, const char *text, size_t length)
{
	const char *end = text + length;
	while (text < end) {
		const char *run = text;
		while (text < end && g_ascii_isprint(*text))
			text++;
		g_string_append_len(out, run, text - run);
		if (text == end)
			break;
		gunichar character = g_utf8_get_char_validated(text, end - text);
		if (g_unichar_validate(character) && g_unichar_isprint(character)) {
			g_string_append_unichar(out, character);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

char *text_printable(const char *text)
{
	GString *out = g_string_new(NULL);
	text_append_printable(out, text, strlen(text));
	return g_string_free(out, FALSE);
}

char *text_vformat(const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	return text_printable(raw);
}

static bool is_formula(const char *text)
{
	char *end;
	g_ascii_strtod(text, &end);
	bool is_negative_number = *text == '-' && !*end && !strchr(text, '(');
	return *text && strchr("=+-@", *text) && !is_negative_number;
}

void text_append_cell(GString *out, const char *text, const char *separator,
		      enum text_cell_style style)
{
	const char *first = text + strspn(text, " "); /* A spreadsheet may trim the cell. */
	bool escapes = style == TEXT_CELL_ESCAPED;
	gsize start = out->len;
	for (const char *at = text; *at; at++) {
		if ((at == first && (is_formula(at) || (escapes && *at == '"'))) ||
		    (escapes && g_str_has_prefix(at, separator)))
			g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
		else if (!escapes && *at == '"')
			g_string_append(out, "\"\"");
		else
			g_string_append_c(out, *at);
	}
	if (!escapes && (strstr(out->str + start, separator) || strchr(text, '"')))
		g_string_append_c(g_string_insert_c(out, (gssize)start, '"'), '"');
}

char *text_list(const GPtrArray *items, guint most)
{
	GString *out = g_string_new(NULL);
	for (guint i = 0; i < MIN(items->len, most); i++)
		g_string_append_printf(out, "%s%s", i ? ", " : "", (const char *)items->pdata[i]);
	if (items->len > most)
		g_string_append_printf(out, " and %u more", items->len - most);
	return g_string_free(out, FALSE);
}

const char *text_plural(guint64 count)
{
	return count == 1 ? "" : "s";
}

int text_compare_indirect(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}
