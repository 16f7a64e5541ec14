/*
 * bpf_load tick|visit|write HITS: makes that many hits, with the values 0 to 7 in turn. Then prints
 * the nanoseconds of a hit, from the median of 20 batches, and the bytes of its parent's BPF
 * objects. It lets nothing else run on its CPU meanwhile.
 */
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
	BATCHES = 20
};

__attribute__((noipa)) long tick(long n)
{
	return n + 1;
}

struct place {
	long x, y, z;
	int floor;
};

__attribute__((noipa)) long visit(const struct place *place)
{
	return place->x + 1;
}

static long hit_once(char kind, int null, long value)
{
	static const char text[8];

	if (kind == 'w')
		return pwrite(null, text, value, 0);
	return kind == 't' ? tick(value) : visit(&(struct place){ value, 2, 3, 4 });
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static long parent_bpf_bytes(void)
{
	char text[256];
	glob_t found;
	long total = 0, bytes;

	snprintf(text, sizeof(text), "/proc/%d/fdinfo/*", getppid());
	glob(text, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		while (file && fgets(text, sizeof(text), file))
			if (sscanf(text, "memlock: %ld", &bytes) == 1)
				total += bytes;
		if (file)
			fclose(file);
	}
	return total;
}

int main(int argc, char **argv)
{
	int null = open("/dev/null", O_WRONLY);
	long each = atol(argv[2]) / BATCHES, hit = 0;
	double times[BATCHES];

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return 1;
	for (int i = 0; i < BATCHES; i++) {
		double start = now();

		for (long end = hit + each; hit < end; hit++)
			if (hit_once(*argv[1], null, hit % 8) < 0)
				return 1;
		times[i] = (now() - start) / each;
	}
	qsort(times, BATCHES, sizeof(*times), compare);

	/* Not with write(), which is being counted. */
	char line[64];
	struct iovec text = { line, snprintf(line, sizeof(line), "load %f %ld\n",
					     times[BATCHES / 2], parent_bpf_bytes()) };
	return writev(STDERR_FILENO, &text, 1) < 0;
}
