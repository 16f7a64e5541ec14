#include "buildid-cache/probes_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "buildid-cache/store.h"

#define BOM "\xef\xbb\xbf"

static void record_free(void *data)
{
	struct probes_record *record = data;
	g_free(record->header);
	g_ptr_array_unref(record->lines);
	g_free(record);
}

/* An empty array that owns its struct probes_record. */
static GPtrArray *probes_records_new(void)
{
	return g_ptr_array_new_with_free_func(record_free);
}

struct probes_record *probes_records_add(GPtrArray *records, bool is_marker, const char *header)
{
	struct probes_record *record = g_new(struct probes_record, 1);
	*record = (struct probes_record){ is_marker, g_strdup(header),
					  g_ptr_array_new_with_free_func(g_free) };
	g_ptr_array_add(records, record);
	return record;
}

static GPtrArray *refuse(const char *name, const char *why, GError **error)
{
	error_set(error, ERROR_BAD_DATA, "%s is damaged: %s", name, why);
	error_hint(error, "Fix it in an editor, or delete it.");
	return NULL;
}

GPtrArray *probes_file_parse(const char *name, const char *text, size_t size, GError **error)
{
	if (size && memchr(text, 0, size))
		return refuse(name, "it holds NUL bytes", error);
	/* perf rewrites the file in place, and half of an offset is another place in the code. */
	if (size && text[size - 1] != '\n')
		return refuse(name, "its last line has no end, and may be cut short", error);

	g_autoptr(GPtrArray) records = probes_records_new();
	struct probes_record *record = NULL;
	g_autofree char *copy = g_strndup(size ? text : "", size);
	char *rest = copy + (g_str_has_prefix(copy, BOM) ? strlen(BOM) : 0);
	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!*g_strstrip(line))
			continue;
		if (*line == '#' || *line == '%')
			record = probes_records_add(records, *line == '%', line + 1);
		else if (record)
			g_ptr_array_add(record->lines, g_strdup(line));
		else
			return refuse(name, "it does not start with a # or % line", error);
	}
	return g_steal_pointer(&records);
}

char *probes_file_format(const GPtrArray *records)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < records->len; i++) {
		const struct probes_record *record = records->pdata[i];
		g_string_append_printf(text, "%c%s\n", record->is_marker ? '%' : '#',
				       record->header);
		for (guint j = 0; j < record->lines->len; j++)
			g_string_append_printf(text, "%s\n", (const char *)record->lines->pdata[j]);
	}
	return g_string_free(text, FALSE);
}

GBytes *probes_file_load(const char *path, GError **error)
{
	if (!store_check_trust(path, error))
		return NULL;
	struct stat status;
	char *text = NULL;
	size_t size = 0;
	g_autoptr(GError) failure = NULL;
	if (stat(path, &status)) {
		if (errno == ENOENT || errno == ENOTDIR)
			return g_bytes_new_static("", 0);
		error_set_errno(error, errno, "cannot read %s", path);
	} else if (!S_ISREG(status.st_mode) || status.st_size > PROBES_FILE_MOST_BYTES) {
		error_set(error, ERROR_LIMIT, "%s is not a regular file of at most %d MiB", path,
			  PROBES_FILE_MOST_BYTES >> 20);
	} else if (!g_file_get_contents(path, &text, &size, &failure)) {
		error_set(error, ERROR_SYSTEM, "%s", failure->message);
	}
	return text ? g_bytes_new_take(text, size) : NULL;
}

bool probes_file_replace(const char *path, const char *text, GError **error)
{
	if (strlen(text) > PROBES_FILE_MOST_BYTES)
		return error_set(error, ERROR_LIMIT, "%s would be larger than %d MiB", path,
				 PROBES_FILE_MOST_BYTES >> 20);
	g_autoptr(GError) failure = NULL;
	/* An empty list is not worth the wait for the disk, which a recorder would pay for each
	 * file. */
	GFileSetContentsFlags flags =
		*text ? G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE
		      : G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
	return g_file_set_contents_full(path, text, -1, flags, 0644, &failure) ||
	       error_set(error, ERROR_SYSTEM, "cannot write %s: %s", path, failure->message);
}

GPtrArray *probes_file_read(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, PROBES_FILE, NULL);
	g_autoptr(GBytes) bytes = probes_file_load(path, error);
	if (!bytes)
		return NULL;
	return probes_file_parse(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
				 error);
}

bool probes_file_write(const char *folder, const GPtrArray *records, GError **error)
{
	g_autofree char *path = g_build_filename(folder, PROBES_FILE, NULL);
	g_autofree char *text = probes_file_format(records);
	return probes_file_replace(path, text, error);
}

bool probes_file_takes_path(const char *path)
{
	for (const char *at = path; *at; at++)
		if (!g_ascii_isgraph(*at) || strchr(":(#\\", *at))
			return false;
	return true;
}
