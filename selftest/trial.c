#include "selftest/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/error.h"
#include "base/log.h"
#include "events/open.h"
#include "events/signals.h"

enum {
	COMMAND_MOST_SECONDS = 300 /* Enough to index a kernel on a very slow machine. */
};

extern const struct embedded_file selftest_files[];

bool trial_skip(struct trial *trial)
{
	trial->is_skipped = true;
	return false;
}

char *trial_path(const struct trial *trial, const char *name)
{
	return g_build_filename(trial->folder, name, NULL);
}

static bool write_file(const char *path, const void *data, gssize size, GError **error)
{
	return g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_NONE, S_IRWXU, error);
}

bool trial_write(const struct trial *trial, const char *name, const char *text, GError **error)
{
	g_autofree char *path = trial_path(trial, name);
	return write_file(path, text, -1, error);
}

bool trial_write_subject(const struct trial *trial, GError **error)
{
	g_autofree char *path = trial_path(trial, SUBJECT);
	if (!write_file(path, selftest_files->data, (gssize)selftest_files->size, error))
		return false;
	if (!access(path, X_OK))
		return true;
	error_set_errno(error, errno, "cannot run a program in %s", g_get_tmp_dir());
	return error_hint(error, "Set TMPDIR to a folder that is not mounted noexec.");
}

static void prepare_child(G_GNUC_UNUSED void *unused)
{
	signals_release();
	alarm(COMMAND_MOST_SECONDS);
}

char *trial_kp(struct trial *trial, GError **error, ...)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_add_many(words, "/proc/self/exe", "kp", NULL);
	va_list args;
	va_start(args, error);
	for (const char *word; (word = va_arg(args, const char *));)
		g_strv_builder_add(words, word);
	va_end(args);
	g_auto(GStrv) argv = g_strv_builder_end(words);
	g_autofree char *command = g_strjoinv(" ", argv + 1);
	log_verbose("Running %s", command);

	g_autofree char *output = NULL;
	int status;
	g_clear_pointer(&trial->said, g_free);
	if (!g_spawn_sync(trial->folder, argv, NULL, G_SPAWN_FILE_AND_ARGV_ZERO, prepare_child,
			  NULL, &output, &trial->said, &status, error))
		return NULL;
	g_auto(GStrv) lines = g_strsplit(g_strchomp(trial->said), "\n", -1);
	for (char **line = lines; *line; line++)
		log_verbose("  %s", *line);
	if (!status)
		return g_steal_pointer(&output);
	error_set(error, ERROR_SYSTEM, "%s failed", command);
	for (char **line = lines; *line; line++)
		error_hint(error, "%s", *line);
	return NULL;
}

static void free_object(void *object)
{
	json_object_put(object);
}

GPtrArray *trial_parse_lines(char *text, GError **error)
{
	if (!text)
		return NULL;
	g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
	g_free(text);
	g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(free_object);
	for (char **line = lines; *line; line++) {
		json_object *object = json_tokener_parse(*line);
		if (!object) {
			error_set(error, ERROR_BAD_DATA, "kp printed what is not JSON: %s", *line);
			return NULL;
		}
		g_ptr_array_add(objects, object);
	}
	return g_steal_pointer(&objects);
}

int64_t trial_number(json_object *object, const char *pointer)
{
	const char *text = trial_text(object, pointer);
	return *text ? g_ascii_strtoll(text, NULL, 0) : INT64_MIN;
}

const char *trial_text(json_object *object, const char *pointer)
{
	json_object *found;
	return json_pointer_get(object, pointer, &found) || !found ? ""
								   : json_object_get_string(found);
}

bool trial_expect(const char *what, int64_t found, int64_t expected, GError **error)
{
	if (found == INT64_MIN)
		return error_set(error, ERROR_BAD_DATA, "%s is missing", what);
	return found == expected ||
	       error_set(error, ERROR_BAD_DATA, "%s is %" PRId64 ", not %" PRId64, what, found,
			 expected);
}

bool trial_expect_series(const GPtrArray *hits, const char *pointer, int64_t first, int64_t step,
			 guint count, GError **error)
{
	if (!hits || !trial_expect("the number of hits", hits->len, count, error))
		return false;
	for (guint i = 0; i < count; i++) {
		g_autofree char *what =
			g_strdup_printf("%s of hit %u", strrchr(pointer, '/') + 1, i + 1);
		if (!trial_expect(what, trial_number(hits->pdata[i], pointer), first + i * step,
				  error))
			return false;
	}
	return true;
}

bool trial_open_event(struct event *event, int cpu, pid_t thread, GError **error)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_array_append_val(cpus, cpu);
	g_array_append_val(threads, thread);
	return event_open(event, cpus, threads, NULL, error);
}
