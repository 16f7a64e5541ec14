#include "probe/saved/export.h"

#include <errno.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "buildid-cache/probes_file.h"
#include "buildid-cache/store.h"

#define FORMAT_NAME "kp-probes"
#define BOM "\xef\xbb\xbf"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

static const char *const kind_names[] = {
	[IMAGE_KERNEL] = "kernel",
	[IMAGE_MODULE] = "module",
	[IMAGE_PROGRAM] = "program",
};

/* A path must come back byte for byte, so text is not made valid UTF-8 here. */
static void set_text(json_object *object, const char *key, const char *text)
{
	if (text)
		json_object_object_add(object, key, json_object_new_string(text));
}

static json_object *probe_object(const saved_probe *saved)
{
	json_object *where = json_object_new_object();
	set_text(where, "kind", kind_names[saved->kind]);
	set_text(where, "build_id", saved->build_id);
	set_text(where, "path", saved->path);
	set_text(where, "module", saved->module);
	set_text(where, "release", saved->release);
	json_object *definitions = json_object_new_array();
	for (guint i = 0; i < saved->defs->len; i++) {
		g_autofree char *line = probe_def_format(saved->defs->pdata[i]);
		json_object_array_add(definitions, json_object_new_string(line));
	}
	json_object *warnings = json_object_new_array();
	for (guint i = 0; i < saved->warnings->len; i++)
		json_object_array_add(warnings, json_object_new_string(saved->warnings->pdata[i]));

	json_object *object = json_object_new_object();
	set_text(object, "spec", saved->spec);
	json_object_object_add(object, "target", where);
	json_object_object_add(object, "definitions", definitions);
	json_object_object_add(object, "warnings", warnings);
	if (saved->plan)
		json_object_object_add(object, "plan", json_object_get(saved->plan));
	return object;
}

/* The lowest that can say it. In version 1, every probe has definitions. */
static int version_for(const GPtrArray *probes)
{
	for (guint i = 0; i < probes->len; i++)
		if (!((const saved_probe *)probes->pdata[i])->defs->len)
			return EXPORT_VERSION;
	return 1;
}

char *export_format(const GPtrArray *probes)
{
	g_autoptr(json_object) document = json_object_new_object();
	set_text(document, "format", FORMAT_NAME);
	json_object_object_add(document, "version", json_object_new_int(version_for(probes)));
	json_object *array = json_object_new_array();
	json_object_object_add(document, "probes", array);
	for (guint i = 0; i < probes->len; i++)
		json_object_array_add(array, probe_object(probes->pdata[i]));
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	return g_strconcat(json_object_to_json_string_ext(document, style), "\n", NULL);
}

/* NULL if it is missing or of another type. */
static json_object *member(const json_object *object, const char *key, enum json_type type)
{
	json_object *value = json_object_object_get(object, key);
	return json_object_is_type(value, type) ? value : NULL;
}

static const char *as_text(json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return NULL;
	const char *text = json_object_get_string(value);
	return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

static const char *member_text(const json_object *object, const char *key)
{
	return as_text(json_object_object_get(object, key));
}

static bool read_target(saved_probe *saved, const json_object *where, GError **error)
{
	int kind = json_find_name(member_text(where, "kind"), kind_names, G_N_ELEMENTS(kind_names));
	if (kind < 0)
		return error_set(error, ERROR_BAD_DATA,
				 "its target is no kernel, module or program");
	saved->kind = (enum image_kind)kind;
	saved->build_id = g_strdup(member_text(where, "build_id"));
	saved->path = g_strdup(member_text(where, "path"));
	saved->module = g_strdup(member_text(where, "module"));
	saved->release = g_strdup(member_text(where, "release"));
	if (!build_id_is_valid(saved->build_id))
		return error_set(error, ERROR_BAD_DATA, "its target has no valid build ID");
	if (saved->path ? *saved->path != '/' : kind == IMAGE_PROGRAM)
		return error_set(error, ERROR_BAD_DATA, "its target has no absolute path");
	if ((kind == IMAGE_MODULE) != (saved->module != NULL))
		return error_set(error, ERROR_BAD_DATA,
				 "a module, and only a module, needs a name");
	return true;
}

static saved_probe *read_probe(const json_object *object, GError **error)
{
	g_autoptr(saved_probe) saved = saved_probe_new();
	saved->spec = g_strdup(member_text(object, "spec"));
	const json_object *definitions = member(object, "definitions", json_type_array);
	const json_object *warnings = member(object, "warnings", json_type_array);
	if (!saved->spec || !definitions) {
		error_set(error, ERROR_BAD_DATA, "it lacks \"spec\" or \"definitions\"");
		return NULL;
	}
	if (!read_target(saved, member(object, "target", json_type_object), error))
		return NULL;
	for (size_t i = 0; i < json_object_array_length(definitions); i++) {
		const char *line = as_text(json_object_array_get_idx(definitions, i));
		probe_def *def = probe_def_parse(line ? line : "", error);
		if (!def)
			return NULL;
		g_ptr_array_add(saved->defs, def);
	}
	for (size_t i = 0; warnings && i < json_object_array_length(warnings); i++) {
		const char *warning = as_text(json_object_array_get_idx(warnings, i));
		if (warning)
			g_ptr_array_add(saved->warnings, g_strdup(warning));
	}
	saved->plan = json_object_get(json_object_object_get(object, "plan"));
	return saved_probe_check(saved, error) ? g_steal_pointer(&saved) : NULL;
}

static bool read_document(const char *name, const json_object *document, GPtrArray *probes,
			  GError **error)
{
	if (g_strcmp0(member_text(document, "format"), FORMAT_NAME))
		return error_set(error, ERROR_BAD_DATA, "%s was not written by kp probe --export",
				 name);
	int version = json_object_get_int(member(document, "version", json_type_int));
	if (version > EXPORT_VERSION) {
		error_set(error, ERROR_UNSUPPORTED,
			  "%s is in version %d of the format; this kp reads up to %d", name,
			  version, EXPORT_VERSION);
		return error_hint(error, "Use a newer kp.");
	}
	const json_object *array = member(document, "probes", json_type_array);
	if (version < 1 || !array)
		return error_set(error, ERROR_BAD_DATA, "%s lacks \"version\" or \"probes\"", name);
	for (size_t i = 0; i < json_object_array_length(array); i++) {
		g_autoptr(GError) problem = NULL;
		saved_probe *saved = read_probe(json_object_array_get_idx(array, i), &problem);
		if (!saved)
			return error_set(error, ERROR_BAD_DATA, "%s, probe %zu: %.*s", name, i + 1,
					 (int)strcspn(problem->message, "\n"), problem->message);
		g_ptr_array_add(probes, saved);
	}
	return true;
}

static size_t skip_filler(const char *text, size_t size, size_t at)
{
	for (;;) {
		if (size - at >= strlen(BOM) && !memcmp(text + at, BOM, strlen(BOM)))
			at += strlen(BOM);
		else if (at < size && g_ascii_isspace(text[at]))
			at++;
		else
			return at;
	}
}

static bool check_text(const char *name, const char *text, size_t size, GError **error)
{
	if (size > EXPORT_MOST_BYTES)
		return error_set(error, ERROR_LIMIT, "%s is larger than %d MiB", name,
				 EXPORT_MOST_BYTES >> 20);
	if (skip_filler(text, size, 0) == size)
		return error_set(error, ERROR_BAD_DATA, "%s is empty", name);
	return !memchr(text, 0, size) ||
	       error_set(error, ERROR_BAD_DATA,
			 "%s holds NUL bytes: it is a binary file or UTF-16 text", name);
}

/* Several documents may follow one another, so that exports can be joined with cat. */
GPtrArray *export_parse(const char *name, const char *text, size_t size, GError **error)
{
	if (!check_text(name, text, size, error))
		return NULL;
	g_autoptr(GPtrArray) probes = saved_probe_array_new();
	for (size_t at = 0; (at = skip_filler(text, size, at)) < size;) {
		g_autoptr(json_tokener) tokener = json_tokener_new();
		g_autoptr(json_object) document =
			text[at] == '{'
				? json_tokener_parse_ex(tokener, text + at, (int)(size - at))
				: NULL;
		enum json_tokener_error trouble = json_tokener_get_error(tokener);
		at += json_tokener_get_parse_end(tokener);
		if (trouble == json_tokener_continue)
			error_set(error, ERROR_BAD_DATA, "%s is cut short", name);
		else if (trouble)
			error_set(error, ERROR_BAD_DATA, "%s is damaged at byte %zu: %s", name, at,
				  json_tokener_error_desc(trouble));
		if (trouble || !read_document(name, document, probes, error))
			return NULL;
	}
	return g_steal_pointer(&probes);
}

GPtrArray *export_read(const char *path, GError **error)
{
	bool piped = g_str_equal(path, "-");
	const char *name = piped ? "standard input" : path;
	FILE *stream = piped ? stdin : fopen(path, "re");
	/* Pages that the file does not reach are never touched. */
	g_autofree char *text = g_malloc(EXPORT_MOST_BYTES + 1);
	size_t size = stream ? fread(text, 1, EXPORT_MOST_BYTES + 1, stream) : 0;
	bool ok = (stream && !ferror(stream)) ||
		  error_set_errno(error, errno, "cannot read %s", name);
	if (stream && !piped)
		fclose(stream);
	return ok ? export_parse(name, text, size, error) : NULL;
}

static bool write_in_place(const char *path, const char *text, GError **error)
{
	FILE *stream = fopen(path, "we");
	bool written = stream && fputs(text, stream) >= 0;
	return (stream && !fclose(stream) && written) ||
	       error_set_errno(error, errno, "cannot write %s", path);
}

bool export_write(const char *path, const GPtrArray *probes, bool force, GError **error)
{
	g_autofree char *text = export_format(probes);
	if (strlen(text) > EXPORT_MOST_BYTES)
		return error_set(error, ERROR_LIMIT, "%s would be larger than %d MiB", path,
				 EXPORT_MOST_BYTES >> 20);
	if (g_str_equal(path, "-")) {
		fputs(text, stdout);
		return true;
	}
	struct stat status = { 0 };
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return write_in_place(path, text, error);
	g_autoptr(GPtrArray) earlier = status.st_size && !force ? export_read(path, NULL) : NULL;
	if (status.st_size && !force && !earlier) {
		error_set(error, ERROR_EXISTS, "%s exists, and is no earlier export", path);
		return error_hint(error, "Choose another name, or replace it with -f.");
	}
	g_autofree char *real = realpath(path, NULL); /* A link stays one. */
	return probes_file_replace(real ? real : path, text, error);
}
