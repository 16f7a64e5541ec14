#include "cli/script/python.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/script/feed.h"

/* Python would search the working folder first, for `pickle` too. */
static const char bootstrap[] = "import sys\n"
				"sys.path = [folder for folder in sys.path if folder]\n"
				"import pickle\n"
				"stream = open(int(sys.argv[1]), 'rb')\n"
				"sources = pickle.load(stream)\n"
				"runner = {'__name__': 'kp_runner'}\n"
				"exec(compile(sources.pop('runner'), '<kp>', 'exec'), runner)\n"
				"runner['main'](stream, sources, sys.argv[2:])";

enum {
	STREAM_FD = 3
};

const char *python_check_script(const char *path, GError **error)
{
	if (!g_ascii_strncasecmp(path, "python:", 7) || g_str_has_prefix(path, "py:"))
		path = strchr(path, ':') + 1;
	if (g_str_has_suffix(path, ".pl"))
		error_set(error, ERROR_UNSUPPORTED, "%s is Perl, and kp runs only Python", path);
	else if (g_file_test(path, G_FILE_TEST_IS_DIR))
		error_set_errno(error, EISDIR, "cannot read %s", path);
	else if (access(path, R_OK))
		error_set_errno(error, errno, "cannot read %s", path);
	else
		return path;
	return NULL;
}

static bool start_interpreter(const GPtrArray *words, bool shares_input, int fd, GPid *pid,
			      GError **error)
{
	const char *interpreter = g_getenv("KP_PYTHON");
	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, NULL, true);
	g_ptr_array_add(argv, (char *)(interpreter && *interpreter ? interpreter : "python3"));
	g_ptr_array_add(argv, "-c");
	g_ptr_array_add(argv, (char *)bootstrap);
	g_ptr_array_add(argv, "3");
	g_ptr_array_extend(argv, (GPtrArray *)words, NULL, NULL);
	g_autoptr(GError) cause = NULL;
	fflush(stdout);
	if (g_spawn_async_with_pipes_and_fds(
		    NULL, (const char *const *)argv->pdata, NULL,
		    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    (shares_input ? G_SPAWN_CHILD_INHERITS_STDIN : 0),
		    NULL, NULL, -1, -1, -1, &fd, &(int){ STREAM_FD }, 1, pid, NULL, NULL, NULL,
		    &cause))
		return true;
	error_set(error, ERROR_NOT_FOUND, "cannot start Python: %s", cause->message);
	return error_hint(error, "Install python3, or name an interpreter in KP_PYTHON.");
}

int python_run_handlers(replay *source, const GPtrArray *words, GError **error)
{
	int ends[2];
	GPid pid = 0;
	if (pipe2(ends, O_CLOEXEC))
		return !error_set_errno(error, errno, "cannot make a pipe");
	bool shares_input =
		!g_str_equal(recording_name(replay_recording(source)), "standard input");
	bool started = start_interpreter(words, shares_input, ends[0], &pid, error);
	close(ends[0]);
	FILE *stream = fdopen(ends[1], "w");
	signal(SIGPIPE, SIG_IGN);
	if (started)
		python_feed(source, stream);
	fclose(stream);
	signal(SIGPIPE, SIG_DFL);
	int status = 0;
	if (!started || waitpid(pid, &status, 0) < 0)
		return EXIT_FAILURE;
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
		error_set(error, ERROR_SYSTEM, "Python ended: %s", g_strsignal(WTERMSIG(status)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
