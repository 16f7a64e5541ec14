#include "capture/temporary_guard.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/temporary.h"
#include "tracefs/instance.h"

enum {
	/* The kernel lets go of the events of a dead process a little later. */
	SWEEPS = 50,
	SWEEP_PAUSE_US = 100000,
};

static G_GNUC_NORETURN void run_guard(pid_t owner)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	prctl(PR_SET_PDEATHSIG, SIGHUP);
	while (getppid() == owner)
		sigwaitinfo(&all, NULL);

	tracefs *fs = tracefs_open(NULL);
	for (int i = 0; fs && i < SWEEPS; i++) {
		instances_sweep(fs);
		temporary_probes_sweep(fs);
		g_usleep(SWEEP_PAUSE_US);
	}
	_exit(0);
}

pid_t temporary_guard_start(void)
{
	pid_t owner = getpid(), child = fork();
	if (!child)
		run_guard(owner);
	return child;
}

void temporary_guard_end(pid_t guard)
{
	if (guard <= 0)
		return;
	kill(guard, SIGKILL);
	waitpid(guard, NULL, 0);
}
