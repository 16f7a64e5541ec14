/* Text from files and traces, made safe to show. */
#pragma once

#include <glib.h>
#include <stdarg.h>

/* Appends @text with control characters and bytes that are not UTF-8 written as \xNN. */
void text_append_printable(GString *out, const char *text, size_t length);
char *text_printable(const char *text);
/* printf, then text_printable(). */
char *text_vformat(const char *format, va_list args) G_GNUC_PRINTF(1, 0);
/* "a, b, c and 4 more": at most @most of the strings in @items. */
char *text_list(const GPtrArray *items, guint most);
/* "" for one, "s" for any other count. */
const char *text_plural(guint64 count);
/* Orders a GPtrArray of strings, for g_ptr_array_sort(). */
int text_compare_indirect(const void *left, const void *right);
