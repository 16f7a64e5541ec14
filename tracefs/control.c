#include "tracefs/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "tracefs/access.h"
#include "tracefs/link.h"
#include "tracefs/probes.h"

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

const char *control_file_name(enum probe_kind kind)
{
	return kind == PROBE_KERNEL ? "kprobe_events" : "uprobe_events";
}

static int open_for_append(const tracefs *fs, enum probe_kind kind, GError **error)
{
	g_autofree char *path = tracefs_path(fs, control_file_name(kind));
	/* O_TRUNC would delete everyone's probes. */
	int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (descriptor >= 0)
		return descriptor;
	if (errno != ENOENT) {
		access_explain("write", path, errno, error);
		return -1;
	}
	bool kernel = kind == PROBE_KERNEL;
	error_set(error, ERROR_UNSUPPORTED, "this kernel has no %s: %s does not exist",
		  kernel ? "kprobe events" : "uprobe events", path);
	error_hint(error, "It must be built with %s. kp probe -D prints definitions without it.",
		   kernel ? "CONFIG_KPROBE_EVENTS" : "CONFIG_UPROBE_EVENTS");
	return -1;
}

bool tracefs_check_writable(const tracefs *fs, enum probe_kind kind, GError **error)
{
	int descriptor = open_for_append(fs, kind, error);
	if (descriptor >= 0)
		close(descriptor);
	return descriptor >= 0;
}

bool control_start(struct control *control, tracefs *fs, GError **error)
{
	if (!tracefs_lock(fs, error))
		return false;
	*control = (struct control){ .fs = fs, .descriptors = { -1, -1 } };
	sigemptyset(&control->held);
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
		/* Once blocked, even a signal that nohup had ignored would show as pending. */
		struct sigaction action;
		if (!sigaction(stop_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&control->held, stop_signals[i]);
	}
	/* With -v, a closed stderr must not end kp half way either. */
	sigset_t blocked = control->held;
	sigaddset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, &control->former_mask);
	return true;
}

bool control_open(struct control *control, enum probe_kind kind, GError **error)
{
	if (control->descriptors[kind] < 0)
		control->descriptors[kind] = open_for_append(control->fs, kind, error);
	return control->descriptors[kind] >= 0;
}

int control_write(const struct control *control, enum probe_kind kind, const char *command)
{
	log_verbose("Writing to %s: %s", control_file_name(kind), command);
	g_autofree char *line = g_strconcat(command, "\n", NULL);
	ssize_t written = write(control->descriptors[kind], line, strlen(line));
	if (written < 0)
		return errno;
	return (size_t)written == strlen(line) ? 0 : EIO;
}

int control_delete(const struct control *control, const probe_def *def, const char *place)
{
	/* With either name missing, the kernel would delete all that match the other. */
	if (!*def->group || !*def->event)
		return EINVAL;
	g_autofree char *command = g_strdup_printf("-:%s/%s%s%s", def->group, def->event,
						   place ? " " : "", place ? place : "");
	return control_write(control, def->kind, command);
}

bool control_is_interrupted(const struct control *control)
{
	sigset_t pending;
	sigpending(&pending);
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
		if (sigismember(&control->held, stop_signals[i]) &&
		    sigismember(&pending, stop_signals[i]))
			return true;
	return false;
}

void control_finish(struct control *control)
{
	if (control->descriptors[PROBE_USER] >= 0)
		link_remove_unused(control->fs);
	for (size_t i = 0; i < G_N_ELEMENTS(control->descriptors); i++)
		if (control->descriptors[i] >= 0)
			close(control->descriptors[i]);
	tracefs_unlock(control->fs);
	pthread_sigmask(SIG_SETMASK, &control->former_mask, NULL);
}
