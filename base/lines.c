#include "base/lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static bool starts_with(const char *data, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(data, mark, strlen(mark));
}

static bool check_text(const char *name, const char *data, size_t size, GError **error)
{
	if (size > LINES_MOST_BYTES)
		return error_set(error, ERROR_LIMIT,
				 "%s is larger than the %d MiB that a list may be", name,
				 LINES_MOST_BYTES >> 20);
	if (starts_with(data, size, "\xff\xfe") || starts_with(data, size, "\xfe\xff")) {
		error_set(error, ERROR_BAD_DATA, "%s is UTF-16 text", name);
		return error_hint(error,
				  "Save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8");
	}
	if (size && memchr(data, 0, size)) {
		error_set(error, ERROR_BAD_DATA,
			  "%s holds NUL bytes: it is a binary file or UTF-16 text", name);
		return error_hint(error, "Give UTF-8 text with one entry a line.");
	}
	return true;
}

static void line_clear(void *line)
{
	g_free(((struct numbered_line *)line)->text);
}

GArray *lines_split(const char *name, const char *data, size_t size, GError **error)
{
	static const char bom[] = "\xef\xbb\xbf";
	if (!check_text(name, data, size, error))
		return NULL;
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct numbered_line));
	g_array_set_clear_func(lines, line_clear);
	for (size_t at = 0, number = 1; at < size; number++) {
		/* Files joined with cat have a BOM in the middle. */
		if (starts_with(data + at, size - at, bom))
			at += strlen(bom);
		size_t start = at;
		while (at < size && data[at] != '\n' && data[at] != '\r')
			at++;
		g_autofree char *text = g_strstrip(g_strndup(data + start, at - start));
		at += starts_with(data + at, size - at, "\r\n") ? 2 : 1;
		if (!*text || *text == '#')
			continue;
		struct numbered_line line = { (unsigned)number, g_steal_pointer(&text) };
		g_array_append_val(lines, line);
	}
	return lines;
}

static GArray *read_stream(const char *name, FILE *stream, GError **error)
{
	/* Pages that the list does not reach are never touched. */
	g_autofree char *data = g_malloc(LINES_MOST_BYTES + 1);
	size_t size = fread(data, 1, LINES_MOST_BYTES + 1, stream);
	if (ferror(stream)) {
		error_set_errno(error, errno, "cannot read %s", name);
		return NULL;
	}
	return lines_split(name, data, size, error);
}

GArray *lines_read(const char *path, GError **error)
{
	if (g_str_equal(path, "-"))
		return read_stream("standard input", stdin, error);
	FILE *stream = fopen(path, "re");
	if (!stream) {
		error_set_errno(error, errno, "cannot read %s", path);
		return NULL;
	}
	GArray *lines = read_stream(path, stream, error);
	(void)fclose(stream);
	return lines;
}
