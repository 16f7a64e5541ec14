#include "record/hook_host.h"

#include <bpf/bpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "events/signals.h"
#include "include/kp/hook.h"

struct host {
	struct kp_hook interface; /* First, as it is what the hooks hand back. */
	const user_filter *filter;
};

typedef void (*hook_function)(const struct kp_hook *kp);

static int map_fd(const struct kp_hook *kp, const char *map)
{
	const user_filter *filter = ((const struct host *)kp)->filter;
	int fd = filter ? user_filter_map_fd(filter, map) : -1;
	return fd < 0 ? -ESRCH : fd;
}

static int lookup(const struct kp_hook *kp, const char *map, const void *key, void *value)
{
	int fd = map_fd(kp, map);
	return fd < 0 ? fd : bpf_map_lookup_elem(fd, key, value);
}

static int update(const struct kp_hook *kp, const char *map, const void *key, const void *value)
{
	int fd = map_fd(kp, map);
	return fd < 0 ? fd : bpf_map_update_elem(fd, key, value, BPF_ANY);
}

static int remove_key(const struct kp_hook *kp, const char *map, const void *key)
{
	int fd = map_fd(kp, map);
	return fd < 0 ? fd : bpf_map_delete_elem(fd, key);
}

static int next_key(const struct kp_hook *kp, const char *map, const void *key, void *next)
{
	int fd = map_fd(kp, map);
	return fd < 0 ? fd : bpf_map_get_next_key(fd, key, next);
}

static void *variable(const struct kp_hook *kp, const char *name, size_t size)
{
	const user_filter *filter = ((const struct host *)kp)->filter;
	return filter ? user_filter_variable(filter, name, size) : NULL;
}

static void pass_over(G_GNUC_UNUSED int number)
{
}

/*
 * What ends a recording often goes to its whole process group, and record_end is still to run.
 * These are caught, since a program that a hook starts would go on ignoring them.
 */
static void set_signals(void)
{
	static const int ignored[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2 };
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
	for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
		sigaction(ignored[i],
			  &(struct sigaction){ .sa_handler = pass_over, .sa_flags = SA_RESTART },
			  NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		signal(fatal[i], SIG_DFL);
	signals_release();
}

static void reply(int socket, const char *problem)
{
	fflush(NULL);
	send(socket, problem, MIN(strlen(problem) + 1, HOOK_REPLY_BYTES), MSG_NOSIGNAL);
}

void hook_host_run(int socket, const char *library, const struct hook_options *options)
{
	set_signals();
	if (g_str_equal(options->output, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);

	void *handle = dlopen(library, RTLD_NOW);
	if (!handle) {
		const char *problem = dlerror();
		reply(socket, g_str_has_prefix(problem, library)
				      ? problem + strlen(library) + strlen(": ")
				      : problem);
		_exit(0);
	}
	hook_function start = (hook_function)dlsym(handle, "record_start");
	hook_function end = (hook_function)dlsym(handle, "record_end");
	reply(socket, start || end ? "" : "it defines neither record_start nor record_end");

	struct host host = { { sizeof(host.interface), options->output, 0, 0, lookup, update,
			       remove_key, next_key, map_fd, variable },
			     options->filter };
	for (struct hook_call call; recv(socket, &call, sizeof(call), 0) == sizeof(call);) {
		hook_function function = call.is_end ? end : start;
		host.interface.samples = call.samples;
		host.interface.lost = call.lost;
		if (function)
			function(&host.interface);
		reply(socket, "");
	}
	_exit(0);
}
