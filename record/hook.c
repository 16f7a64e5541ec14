#include "record/hook.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scratch.h"
#include "bpf/compiler.h"
#include "config.h"
#include "record/hook_host.h"

enum {
	CHECK_MS = 20
};

struct hook {
	struct hook_options options;
	pid_t process; /* 0 once it has gone. */
	int socket;
};

static void end_process(hook *hooks)
{
	if (hooks->process > 0) {
		kill(hooks->process, SIGKILL);
		waitpid(hooks->process, NULL, 0);
	}
	hooks->process = 0;
}

static bool report_end(hook *hooks, const char *what, int status, GError **error)
{
	hooks->process = 0;
	if (WIFSIGNALED(status))
		return error_set(error, ERROR_SYSTEM, "%s of '%s' crashed (%s)", what,
				 hooks->options.path, g_strsignal(WTERMSIG(status)));
	return error_set(error, ERROR_SYSTEM, "%s of '%s' exited with status %d", what,
			 hooks->options.path, WEXITSTATUS(status));
}

/* It asks after the process too, since a child of a hook may hold the socket open. */
static bool await_reply(hook *hooks, const char *what, GError **error)
{
	gint64 deadline =
		g_get_monotonic_time() + hooks->options.timeout_ms * G_TIME_SPAN_MILLISECOND;
	struct pollfd ready = { hooks->socket, POLLIN };
	do {
		char problem[HOOK_REPLY_BYTES + 1] = "";
		if (poll(&ready, 1, CHECK_MS) > 0) {
			if (recv(hooks->socket, problem, HOOK_REPLY_BYTES, 0) > 0)
				return !*problem || error_set(error, ERROR_BAD_DATA,
							      "cannot use the hook '%s': %s",
							      hooks->options.path, problem);
			ready.fd = -1;
		}
		int status;
		if (waitpid(hooks->process, &status, WNOHANG) > 0)
			return report_end(hooks, what, status, error);
	} while (g_get_monotonic_time() < deadline);
	end_process(hooks);
	return error_set(error, ERROR_LIMIT,
			 "%s of '%s' did not return within %g s (--hook-timeout)", what,
			 hooks->options.path, hooks->options.timeout_ms / 1000.0);
}

static bool start_process(hook *hooks, const char *library, GError **error)
{
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return error_set_errno(error, errno, "cannot start a process for the hook");
	hooks->socket = sockets[0];
	fflush(NULL);
	hooks->process = fork();
	if (!hooks->process) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(sockets[0]);
		hook_host_run(sockets[1], library, &hooks->options);
	}
	int failure = errno;
	close(sockets[1]);
	return hooks->process > 0
		       ? await_reply(hooks, "the start-up code", error)
		       : error_set_errno(error, failure, "cannot start a process for the hook");
}

/* From memory, since the temporary folder may not allow programs. */
static bool start_compiled(hook *hooks, GBytes *object, GError **error)
{
	struct bytes contents;
	contents.data = g_bytes_get_data(object, &contents.size);
	g_autoptr(scratch_file) library = scratch_file_new(contents, "the compiled hook", error);
	return library && start_process(hooks, library->path, error);
}

bool hook_check_loadable(GError **error)
{
	if (!KP_STATIC)
		return true;
	error_set(error, ERROR_UNSUPPORTED, "a static kp cannot load a hook");
	return error_hint(error, "Hooks need the kp of the package, or one built from source.");
}

hook *hook_new(const struct hook_options *options, GError **error)
{
	if (!hook_check_loadable(error))
		return NULL;
	bool was_compiled;
	g_autoptr(GBytes) object =
		compiler_get_object(options->path, COMPILE_HOOK, &was_compiled, error);
	if (!object)
		return NULL;
	g_autoptr(hook) hooks = g_new(hook, 1);
	*hooks = (hook){ .options = *options, .socket = -1 };
	g_autofree char *library = g_canonicalize_filename(options->path, NULL);
	bool started = was_compiled ? start_compiled(hooks, object, error)
				    : start_process(hooks, library, error);
	return started ? g_steal_pointer(&hooks) : NULL;
}

void hook_free(hook *hooks)
{
	if (!hooks)
		return;
	end_process(hooks);
	if (hooks->socket >= 0)
		close(hooks->socket);
	g_free(hooks);
}

static bool call(hook *hooks, const char *name, const struct hook_call *message, GError **error)
{
	if (!hooks->process)
		return true;
	send(hooks->socket, message, sizeof(*message), MSG_NOSIGNAL);
	return await_reply(hooks, name, error);
}

bool hook_call_start(hook *hooks, GError **error)
{
	return call(hooks, "record_start", &(struct hook_call){ 0 }, error);
}

bool hook_call_end(hook *hooks, uint64_t samples, uint64_t lost, GError **error)
{
	return call(hooks, "record_end", &(struct hook_call){ true, samples, lost }, error);
}
