#include "probe/resolve/source_text.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"

static void split_lines(source_text *text, size_t size)
{
	char *line = text->contents + (g_str_has_prefix(text->contents, "\xef\xbb\xbf") ? 3 : 0);
	for (char *end = text->contents + size; line < end;) {
		char *stop = line + strcspn(line, "\r\n");
		while (stop < end && !*stop)
			stop += 1 + strcspn(stop + 1, "\r\n");
		g_ptr_array_add(text->lines, line);
		line = stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
		*stop = '\0';
	}
}

source_text *source_text_load(const char *path, GError **error)
{
	g_autoptr(source_text) text = g_new0(source_text, 1);
	text->lines = g_ptr_array_new();
	text->path = g_strdup(path);
	struct stat status;
	if (!stat(text->path, &status) &&
	    (!S_ISREG(status.st_mode) || status.st_size > SOURCE_MOST_BYTES)) {
		error_set(error, ERROR_LIMIT, "%s is not a regular file of at most 256 MB",
			  text->path);
		return NULL;
	}
	size_t size;
	if (!g_file_get_contents(text->path, &text->contents, &size, NULL)) {
		error_set_errno(error, errno, "cannot read %s", text->path);
		return NULL;
	}
	split_lines(text, size);
	return g_steal_pointer(&text);
}

source_text *source_text_read(target *opened, const line_source *source, GError **error)
{
	const struct unit *unit = source->units->len ? source->units->pdata[0] : NULL;
	g_autofree char *path = image_find_source(opened->image, &opened->search, source->path,
						  unit ? unit->directory : NULL, error);
	return path ? source_text_load(path, error) : NULL;
}

void source_text_free(source_text *text)
{
	if (!text)
		return;
	g_ptr_array_unref(text->lines);
	g_free(text->contents);
	g_free(text->path);
	g_free(text);
}

static const GPtrArray *read_lines(void *data, const char *path, const struct unit *unit)
{
	target *opened = data;
	if (!opened->source_texts)
		opened->source_texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)source_text_free);
	source_text *text;
	if (!g_hash_table_lookup_extended(opened->source_texts, path, NULL, (void **)&text)) {
		struct search search = opened->search;
		search.local_only = true;
		g_autofree char *found =
			image_find_source(opened->image, &search, path, unit->directory, NULL);
		text = found ? source_text_load(found, NULL) : NULL;
		g_hash_table_insert(opened->source_texts, g_strdup(path), text);
	}
	return text ? text->lines : NULL;
}

struct line_query line_query_of(target *opened, bool conditions)
{
	return (struct line_query){ opened->debug, { read_lines, opened }, conditions };
}

unsigned source_text_function_end(const source_text *text, debug_info *info,
				  const line_source *source)
{
	enum {
		LINES_AHEAD_MOST = 64
	};
	unsigned last = line_source_last_line(info, source);
	if (source->declared > text->lines->len)
		return last;
	const char *declaration = text->lines->pdata[source->declared - 1];
	size_t indent = strspn(declaration, " \t");
	if (last == source->declared && strchr(declaration, '}'))
		return last;
	unsigned stop = MIN(text->lines->len, line_source_next_function(info, source) - 1);
	for (unsigned line = last; line <= MIN(stop, last + LINES_AHEAD_MOST); line++) {
		const char *words = text->lines->pdata[line - 1];
		if (strspn(words, " \t") <= indent && words[strspn(words, " \t")] == '}')
			return line;
	}
	return last;
}
