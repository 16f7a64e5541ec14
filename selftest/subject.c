/* The program that kp test probes. It is built into kp, so that it keeps its debug info. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#include "selftest/subject.h"

struct item {
	const char *name;
	int square;
};

/* Through volatile pointers, so that no compiler inlines, clones or drops a call. */
static volatile long sink;

static long inner(long n, const struct item *item)
{
	DTRACE_PROBE1(kp_test, marker, n);
	sink = item->square;
	return -n;
}
static long (*volatile call_inner)(long, const struct item *) = inner;

static void middle(long n)
{
	sink = call_inner(n, &(struct item){ SUBJECT_NAME, (int)(n * n) });
}
static void (*volatile call_middle)(long) = middle;

static void outer(void)
{
	for (long n = 0; n < SUBJECT_CALLS; n++)
		call_middle(n);
	sink = 0;
}
static void (*volatile call_outer)(void) = outer;

static void write_each_size(void)
{
	static const char zeros[SUBJECT_CALLS];
	int fd = open("/dev/null", O_WRONLY);
	for (size_t size = 0; size < SUBJECT_CALLS; size++)
		sink = write(fd, zeros, size);
}

/* On each of its CPUs in turn it opens a file in the folder @mark, which is none. */
static void open_on_each_cpu(int mark)
{
	cpu_set_t allowed, one;
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		exit(EXIT_FAILURE);
	for (int i = 0, cpu = 0; i < SUBJECT_CALLS; i++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		sink = openat(mark, "file", O_RDONLY | O_DIRECTORY);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "calls"))
		call_outer();
	if (!strcmp(mode, "writes"))
		write_each_size();
	if (!strcmp(mode, "opens") && argc > 2)
		open_on_each_cpu((int)strtol(argv[2], NULL, 10));
	for (int i = 0; !strcmp(mode, "naps") && i < SUBJECT_NAPS; i++)
		usleep(SUBJECT_NAP_US);
	return 0;
}
