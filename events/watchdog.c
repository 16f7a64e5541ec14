#include "events/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

enum source {
	SOURCE_CANCEL,
	SOURCE_SIGNAL,
	SOURCE_COMMAND,
	SOURCES,
};

struct watchdog {
	struct pollfd fds[SOURCES];
	gint64 deadline;
	void (*on_end)(void *context);
	void *context;
	GThread *thread;
};

static void *watch(void *data)
{
	watchdog *dog = data;
	for (gint64 left; (left = dog->deadline - g_get_monotonic_time()) > 0;) {
		left = MIN(left, G_TIME_SPAN_DAY);
		struct timespec timeout = { left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000 };
		if (ppoll(dog->fds, SOURCES, &timeout, NULL) > 0)
			break;
	}
	if (!dog->fds[SOURCE_CANCEL].revents)
		dog->on_end(dog->context);
	return NULL;
}

watchdog *watchdog_new(gint64 deadline, pid_t command, void (*on_end)(void *context), void *context,
		       GError **error)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGHUP);
	watchdog *dog = g_new(watchdog, 1);
	*dog = (watchdog){ .deadline = deadline, .on_end = on_end, .context = context };
	dog->fds[SOURCE_COMMAND].fd = command ? (int)syscall(SYS_pidfd_open, command, 0) : -1;
	dog->fds[SOURCE_SIGNAL].fd = signalfd(-1, &endings, SFD_CLOEXEC);
	dog->fds[SOURCE_CANCEL].fd = eventfd(0, EFD_CLOEXEC);
	for (int i = 0; i < SOURCES; i++)
		dog->fds[i].events = POLLIN;
	if (dog->fds[SOURCE_CANCEL].fd < 0)
		error_set_errno(error, errno, "cannot time the run");
	else if ((dog->thread = g_thread_try_new(NULL, watch, dog, error)))
		return dog;
	watchdog_free(dog);
	return NULL;
}

void watchdog_free(watchdog *dog)
{
	if (!dog)
		return;
	if (dog->thread) {
		eventfd_write(dog->fds[SOURCE_CANCEL].fd, 1);
		g_thread_join(dog->thread);
	}
	for (int i = 0; i < SOURCES; i++)
		if (dog->fds[i].fd >= 0)
			close(dog->fds[i].fd);
	g_free(dog);
}
