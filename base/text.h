/* Text from files and traces, made safe to show. */
#pragma once

#include <glib.h>
#include <stdarg.h>

/* Appends @text with control characters and bytes that are not UTF-8 written as \xNN. */
void text_append_printable(GString *out, const char *text, size_t length);
char *text_printable(const char *text);
/* printf, then text_printable(). */
char *text_vformat(const char *format, va_list args) G_GNUC_PRINTF(1, 0);

/* How a cell keeps the separator, or a quote, from being taken for the end of it. */
enum text_cell_style {
	TEXT_CELL_QUOTED,  /* In quotes, as in CSV. */
	TEXT_CELL_ESCAPED, /* As \xNN, so that a line can be split at every separator. */
};

/*
 * Appends the printable @text as one cell of separated output. A first character that would make a
 * spreadsheet run the cell as a formula is written as \xNN. Numbers such as -3 stay as they are.
 */
void text_append_cell(GString *out, const char *text, const char *separator,
		      enum text_cell_style style);

/* "a, b, c and 4 more": at most @most of the strings in @items. */
char *text_list(const GPtrArray *items, guint most);
/* "" for one, "s" for any other count. */
const char *text_plural(guint64 count);
/* Orders a GPtrArray of strings, for g_ptr_array_sort(). */
int text_compare_indirect(const void *left, const void *right);
