#include "events/signals.h"

#include <glib.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int signal_fd = -1;
static sigset_t first_mask;

int signals_hold(void)
{
	static const int left_alone[] = {
		SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT, SIGTRAP,  SIGSYS,
		SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGURG,  SIGWINCH,
	};
	if (signal_fd >= 0)
		return signal_fd;

	sigset_t held;
	sigfillset(&held);
	for (size_t i = 0; i < G_N_ELEMENTS(left_alone); i++)
		sigdelset(&held, left_alone[i]);
	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	struct sigaction hangup;
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&held, SIGHUP);
	/* With SIGCHLD ignored, the kernel would throw the command's exit status away. */
	signal(SIGCHLD, SIG_DFL);

	sigprocmask(SIG_BLOCK, &held, &first_mask);
	signal_fd = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
	return signal_fd;
}

int signals_next(void)
{
	struct signalfd_siginfo info;
	return read(signal_fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

bool signals_ask_to_end(void)
{
	sigset_t waiting;
	return !sigpending(&waiting) &&
	       (sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM) ||
		sigismember(&waiting, SIGHUP) || sigismember(&waiting, SIGQUIT));
}

void signals_release(void)
{
	if (signal_fd >= 0)
		sigprocmask(SIG_SETMASK, &first_mask, NULL);
}
