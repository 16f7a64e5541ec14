/* Two tasks write to /dev/null. One wakes often and takes the CPU from the other. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	STEADY_WRITES = 100000,
	WAKES = 2000,
	PAUSE_NS = 20000,
};

static int wake_often(int null)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return 1;
	for (int i = 0; i < WAKES; i++)
		if (nanosleep(&(struct timespec){ 0, PAUSE_NS + i }, NULL) ||
		    write(null, "", 1) < 0)
			return 1;
	return 0;
}

int main(void)
{
	int null = open("/dev/null", O_WRONLY), status;

	if (!fork())
		return wake_often(null);
	for (int i = 0; i < STEADY_WRITES; i++)
		if (write(null, "", 1) < 0)
			return 1;

	/* Not with write(), which is being counted. */
	char line[32];
	struct iovec text = { line,
			      snprintf(line, sizeof(line), "made: %d\n", STEADY_WRITES + WAKES) };
	return wait(&status) < 0 || status || writev(STDOUT_FILENO, &text, 1) < 0;
}
