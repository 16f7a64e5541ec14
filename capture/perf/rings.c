#include "capture/perf/rings.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/error.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	/* A few hundredths of a second of the hottest probe: time for kp to be scheduled. */
	ROOMY_RING_BYTES = 8 * MIB,
	ALL_RINGS_BYTES = 16 * MIB,
	LEAST_RING_BYTES = 512 * KIB,
	LARGE_SAMPLES_FACTOR = 4,
};

struct cpu_ring {
	int cpu;
	struct ring *ring;
	GArray *writers; /* The descriptors; the first holds the mapping. */
	guint polled;	 /* Any of them wakes for the ring, but not once its task has ended. */
};

struct ring_set {
	GArray *rings; /* struct cpu_ring */
};

size_t ring_set_default_bytes(guint cpus, bool large_samples)
{
	size_t bytes = ROOMY_RING_BYTES;
	while (bytes > LEAST_RING_BYTES && bytes * cpus > ALL_RINGS_BYTES)
		bytes /= 2;
	return large_samples ? bytes * LARGE_SAMPLES_FACTOR : bytes;
}

static struct cpu_ring *ring_at(const ring_set *set, guint index)
{
	return &g_array_index(set->rings, struct cpu_ring, index);
}

static void add_writer(ring_set *set, const struct event_descriptor *descriptor)
{
	guint index = 0;
	while (index < set->rings->len && ring_at(set, index)->cpu != descriptor->cpu)
		index++;
	if (index == set->rings->len) {
		struct cpu_ring added = { .cpu = descriptor->cpu,
					  .writers = g_array_new(FALSE, FALSE, sizeof(int)) };
		g_array_append_val(set->rings, added);
	}
	g_array_append_val(ring_at(set, index)->writers, descriptor->fd);
}

static bool map_rings(ring_set *set, size_t bytes, bool backward, GError **error)
{
	for (guint i = 0; i < set->rings->len; i++) {
		struct cpu_ring *ring = ring_at(set, i);
		int owner = g_array_index(ring->writers, int, 0);
		ring->ring = ring_new(owner, bytes, backward, error);
		if (!ring->ring)
			return false;
		for (guint j = 1; j < ring->writers->len; j++)
			if (ioctl(g_array_index(ring->writers, int, j), PERF_EVENT_IOC_SET_OUTPUT,
				  owner))
				return error_set_errno(error, errno,
						       "cannot share the buffer of CPU %d",
						       ring->cpu);
	}
	return true;
}

ring_set *ring_set_new(const GPtrArray *events, size_t bytes, bool backward, GError **error)
{
	ring_set *set = g_new(ring_set, 1);
	set->rings = g_array_new(FALSE, FALSE, sizeof(struct cpu_ring));
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		for (guint j = 0; j < event->descriptors->len; j++)
			if (event->attr.write_backward == backward &&
			    event_descriptor(event, j)->fd >= 0)
				add_writer(set, event_descriptor(event, j));
	}
	if (!set->rings->len)
		error_set(error, ERROR_NOT_FOUND, "the tasks to watch have ended already");
	else if (map_rings(set, bytes, backward, error))
		return set;
	ring_set_free(set);
	return NULL;
}

void ring_set_free(ring_set *set)
{
	if (!set)
		return;
	for (guint i = 0; i < set->rings->len; i++) {
		ring_free(ring_at(set, i)->ring);
		g_array_unref(ring_at(set, i)->writers);
	}
	g_array_unref(set->rings);
	g_free(set);
}

enum session_wake ring_set_wait(ring_set *set, struct session *session, gint64 deadline)
{
	g_autofree struct pollfd *fds = g_new(struct pollfd, set->rings->len);
	for (guint i = 0; i < set->rings->len; i++) {
		const struct cpu_ring *ring = ring_at(set, i);
		bool is_left = ring->polled < ring->writers->len;
		fds[i] = (struct pollfd){ is_left ? g_array_index(ring->writers, int, ring->polled)
						  : -1,
					  POLLIN };
	}
	enum session_wake wake = session_wait(session, fds, set->rings->len, deadline);
	for (guint i = 0; i < set->rings->len; i++)
		ring_at(set, i)->polled += (fds[i].revents & (POLLHUP | POLLERR)) != 0;
	return wake;
}

bool ring_set_drain(ring_set *set, record_consumer consume, void *context, GError **error)
{
	for (guint i = 0; i < set->rings->len; i++)
		if (!ring_drain(ring_at(set, i)->ring, consume, context, error))
			return false;
	return true;
}
