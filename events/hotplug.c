#include "events/hotplug.h"

#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ONLINE_NOTICE "online@/devices/system/cpu/cpu"

enum {
	KERNEL_NOTICES = 1, /* The netlink group. */
	NOTICE_START_BYTES = 64,
};

struct sentinel {
	int cpu;
	int leader, member; /* -1 while the CPU is offline. */
	bool was_announced;
};

struct hotplug {
	int notices;
	GArray *sentinels;
};

static int open_idle_event(int cpu, int leader)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_GROUP,
					.disabled = true,
					.exclude_kernel = true };
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static void sentinel_close(void *data)
{
	struct sentinel *sentinel = data;
	if (sentinel->member >= 0)
		close(sentinel->member);
	if (sentinel->leader >= 0)
		close(sentinel->leader);
	sentinel->leader = sentinel->member = -1;
}

static bool sentinel_open(struct sentinel *sentinel)
{
	sentinel_close(sentinel);
	sentinel->leader = open_idle_event(sentinel->cpu, -1);
	if (sentinel->leader >= 0)
		sentinel->member = open_idle_event(sentinel->cpu, sentinel->leader);
	return sentinel->member >= 0;
}

static bool sentinel_is_whole(const struct sentinel *sentinel)
{
	uint64_t group[3]; /* How many, and their counts. */
	return sentinel->member >= 0 &&
	       read(sentinel->leader, group, sizeof(group)) == sizeof(group);
}

static struct sentinel *sentinel_at(const hotplug *watch, guint index)
{
	return &g_array_index(watch->sentinels, struct sentinel, index);
}

hotplug *hotplug_new(const GArray *cpus)
{
	hotplug *watch = g_new(hotplug, 1);
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_NOTICES };
	watch->notices = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				NETLINK_KOBJECT_UEVENT);
	if (watch->notices >= 0 &&
	    bind(watch->notices, (const struct sockaddr *)&address, sizeof(address))) {
		close(watch->notices);
		watch->notices = -1;
	}
	watch->sentinels = g_array_new(FALSE, FALSE, sizeof(struct sentinel));
	g_array_set_clear_func(watch->sentinels, sentinel_close);
	for (guint i = 0; i < cpus->len; i++) {
		struct sentinel sentinel = { g_array_index(cpus, int, i), -1, -1 };
		sentinel_open(&sentinel);
		g_array_append_val(watch->sentinels, sentinel);
	}
	return watch;
}

void hotplug_free(hotplug *watch)
{
	if (!watch)
		return;
	if (watch->notices >= 0)
		close(watch->notices);
	g_array_unref(watch->sentinels);
	g_free(watch);
}

int hotplug_descriptor(const hotplug *watch)
{
	return watch->notices;
}

/* Only a notice tells of a CPU that has gone again already. */
static void read_notices(const hotplug *watch)
{
	char text[NOTICE_START_BYTES];
	for (ssize_t size; (size = recv(watch->notices, text, sizeof(text) - 1, 0)) > 0;) {
		text[size] = '\0';
		if (!g_str_has_prefix(text, ONLINE_NOTICE))
			continue;
		gint64 cpu = g_ascii_strtoll(text + strlen(ONLINE_NOTICE), NULL, 10);
		for (guint i = 0; i < watch->sentinels->len; i++)
			sentinel_at(watch, i)->was_announced |= sentinel_at(watch, i)->cpu == cpu;
	}
}

GArray *hotplug_take_arrivals(hotplug *watch)
{
	read_notices(watch);
	GArray *arrivals = g_array_new(FALSE, FALSE, sizeof(int));
	for (guint i = 0; i < watch->sentinels->len; i++) {
		struct sentinel *sentinel = sentinel_at(watch, i);
		if (!sentinel_is_whole(sentinel) &&
		    (sentinel_open(sentinel) || sentinel->was_announced))
			g_array_append_val(arrivals, sentinel->cpu);
		sentinel->was_announced = false;
	}
	return arrivals;
}
