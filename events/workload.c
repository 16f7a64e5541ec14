#include "events/workload.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "events/signals.h"

enum {
	EXIT_NOT_RUN = 127,
	EXIT_SIGNAL_BASE = 128,
	GRACE_MS = 2000,
};

struct workload {
	char *program;
	pid_t pid;
	int channel; /* A byte releases the child; errno comes back if its exec fails. */
	bool started, was_told, ended;
	int status;
	struct rusage usage;
};

char *workload_find_program(const char *name, GError **error)
{
	char *path = g_find_program_in_path(name);
	if (path)
		return path;
	if (strchr(name, '/')) {
		error_set_errno(error, access(name, X_OK) ? errno : EISDIR, "cannot run '%s'",
				name);
		return NULL;
	}
	error_set(error, ERROR_NOT_FOUND, "cannot run '%s': it is not in PATH", name);
	if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
		error_hint(error, "For the file in this folder, type ./%s", name);
	return NULL;
}

G_GNUC_NORETURN
static void run_child(const char *program, char *const *command, bool spare_stdout, int channel)
{
	char go;
	if (read(channel, &go, 1) == 1) {
		if (spare_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		signals_release();
		execvp(program, command);
		int number = errno;
		send(channel, &number, sizeof(number), MSG_NOSIGNAL);
	}
	_exit(EXIT_NOT_RUN);
}

struct workload *workload_new(char *const *command, bool spare_stdout, GError **error)
{
	g_autofree char *program = workload_find_program(command[0], error);
	if (!program)
		return NULL;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		error_set_errno(error, errno, "cannot start '%s'", command[0]);
		return NULL;
	}
	signals_hold();
	pid_t pid = fork();
	if (!pid) {
		close(ends[0]);
		run_child(program, command, spare_stdout, ends[1]);
	}
	if (pid < 0) {
		error_set_errno(error, errno, "cannot start '%s'", command[0]);
		close(ends[0]);
		close(ends[1]);
		return NULL;
	}
	close(ends[1]);
	struct workload *made = g_new(struct workload, 1);
	*made = (struct workload){ .program = g_steal_pointer(&program),
				   .pid = pid,
				   .channel = ends[0] };
	return made;
}

bool workload_end(struct workload *workload)
{
	if (workload->was_told || workload_has_ended(workload))
		return workload->ended;
	workload->was_told = true;
	kill(workload->pid, workload->started ? SIGTERM : SIGKILL);
	for (int waited = 0; waited < GRACE_MS && !workload_has_ended(workload); waited++)
		g_usleep(G_TIME_SPAN_MILLISECOND);
	return workload->ended;
}

void workload_free(struct workload *workload)
{
	if (!workload)
		return;
	close(workload->channel);
	workload_end(workload);
	g_free(workload->program);
	g_free(workload);
}

pid_t workload_pid(const struct workload *workload)
{
	return workload->pid;
}

bool workload_start(struct workload *workload, GError **error)
{
	int number;
	if (workload->started)
		return true;
	if (send(workload->channel, "", 1, MSG_NOSIGNAL) != 1)
		return error_set_errno(error, errno, "cannot run '%s'", workload->program);
	if (read(workload->channel, &number, sizeof(number)) == sizeof(number))
		return error_set_errno(error, number, "cannot run '%s'", workload->program);
	workload->started = true;
	return true;
}

bool workload_has_ended(struct workload *workload)
{
	if (!workload->ended)
		workload->ended =
			wait4(workload->pid, &workload->status, WNOHANG, &workload->usage);
	return workload->ended;
}

int workload_signal(const struct workload *workload)
{
	return WIFSIGNALED(workload->status) ? WTERMSIG(workload->status) : 0;
}

int workload_exit_status(const struct workload *workload)
{
	int number = workload_signal(workload);
	return number ? EXIT_SIGNAL_BASE + number : WEXITSTATUS(workload->status);
}

const struct rusage *workload_usage(const struct workload *workload)
{
	return &workload->usage;
}
