#include "capture/perf/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "base/error.h"

enum {
	KIB = 1024,
	MIB = 1024 * KIB,
	/* A few hundredths of a second of the hottest probe: time for kp to be scheduled. */
	ROOMY_RING_BYTES = 8 * MIB,
	ALL_RINGS_BYTES = 16 * MIB,
	LEAST_RING_BYTES = 512 * KIB,
	LARGE_SAMPLES_FACTOR = 4,
	OFFLINE_RING_DIVISOR = 8,
};

struct cpu_ring {
	int cpu;
	struct ring *ring;
	int owner;	 /* Holds the mapping: a copy of the first writer, which may be replaced. */
	GArray *writers; /* The descriptors. */
	guint polled;	 /* Any of them wakes for the ring, but not once its task has ended. */
	GHashTable *ids; /* From `new_id` to `id`, for descriptors that were opened again. */
	bool is_offline;
};

struct ring_set {
	GArray *rings; /* struct cpu_ring */
	GPtrArray *events;
	size_t bytes;
	bool backward;
	guint reopenings; /* Of the session, at the last update. */
};

struct renaming {
	GHashTable *ids;
	record_consumer consume;
	void *context;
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

static struct cpu_ring *ring_of_cpu(ring_set *set, int cpu)
{
	for (guint i = 0; i < set->rings->len; i++)
		if (ring_at(set, i)->cpu == cpu)
			return ring_at(set, i);
	struct cpu_ring added = {
		.cpu = cpu,
		.owner = -1,
		.writers = g_array_new(FALSE, FALSE, sizeof(int)),
		.ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
	};
	g_array_append_val(set->rings, added);
	return ring_at(set, set->rings->len - 1);
}

static bool map_ring(const ring_set *set, struct cpu_ring *ring, int fd, GError **error)
{
	/* Most CPUs that are offline stay so. */
	size_t least = MIN(set->bytes, LEAST_RING_BYTES);
	size_t bytes =
		ring->is_offline ? MAX(set->bytes / OFFLINE_RING_DIVISOR, least) : set->bytes;
	int owner = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (owner < 0)
		return error_set_errno(error, errno, "cannot keep the buffer of CPU %d", ring->cpu);
	ring->ring = ring_new(owner, bytes, set->backward, error);
	if (ring->ring)
		ring->owner = owner;
	else
		close(owner);
	return ring->ring;
}

static bool add_writer(ring_set *set, const struct event *event,
		       const struct event_descriptor *descriptor, GError **error)
{
	struct cpu_ring *ring = ring_of_cpu(set, descriptor->cpu);
	ring->is_offline = cpu_list_has(event->offline_cpus, ring->cpu);
	g_array_append_val(ring->writers, descriptor->fd);
	bool is_new = !set->reopenings;
	if (descriptor->new_id)
		is_new = g_hash_table_insert(ring->ids,
					     g_memdup2(&descriptor->new_id, sizeof(uint64_t)),
					     g_memdup2(&descriptor->id, sizeof(uint64_t)));
	if (!is_new)
		return true;
	if (!ring->ring)
		return map_ring(set, ring, descriptor->fd, error);
	return !ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) ||
	       error_set_errno(error, errno, "cannot share the buffer of CPU %d", ring->cpu);
}

static bool add_writers(ring_set *set, const struct event *event, GError **error)
{
	for (guint i = 0;
	     event->attr.write_backward == set->backward && i < event->descriptors->len; i++)
		if (event_descriptor(event, i)->fd >= 0 &&
		    !add_writer(set, event, event_descriptor(event, i), error))
			return false;
	return true;
}

ring_set *ring_set_new(const GPtrArray *events, size_t bytes, bool backward, GError **error)
{
	ring_set *set = g_new(ring_set, 1);
	*set = (ring_set){ .rings = g_array_new(FALSE, FALSE, sizeof(struct cpu_ring)),
			   .events = g_ptr_array_ref((GPtrArray *)events),
			   .bytes = bytes,
			   .backward = backward };
	bool is_mapped = true;
	for (guint i = 0; is_mapped && i < events->len; i++)
		is_mapped = add_writers(set, events->pdata[i], error);
	if (is_mapped && set->rings->len)
		return set;
	if (is_mapped)
		error_set(error, ERROR_NOT_FOUND, "the tasks to watch have ended already");
	ring_set_free(set);
	return NULL;
}

void ring_set_update(ring_set *set, const struct session *session)
{
	if (set->reopenings == session->reopenings)
		return;
	set->reopenings = session->reopenings;
	for (guint i = 0; i < set->rings->len; i++) {
		g_array_set_size(ring_at(set, i)->writers, 0);
		ring_at(set, i)->polled = 0;
	}
	for (guint i = 0; i < set->events->len; i++) {
		g_autoptr(GError) error = NULL;
		if (!add_writers(set, set->events->pdata[i], &error))
			event_set_doubt(set->events->pdata[i],
					"lacks the hits of a CPU that came online: %.*s",
					(int)strcspn(error->message, "\n"), error->message);
	}
}

void ring_set_free(ring_set *set)
{
	if (!set)
		return;
	for (guint i = 0; i < set->rings->len; i++) {
		ring_free(ring_at(set, i)->ring);
		g_array_unref(ring_at(set, i)->writers);
		g_hash_table_unref(ring_at(set, i)->ids);
		if (ring_at(set, i)->owner >= 0)
			close(ring_at(set, i)->owner);
	}
	g_ptr_array_unref(set->events);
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
	ring_set_update(set, session);
	return wake;
}

/* A sample starts with its id, and any other record ends with it: see attributes.c. */
static bool restore_ids(void *context, struct bytes records, GError **error)
{
	const struct renaming *renaming = context;
	g_autofree uint64_t *words = g_memdup2(records.data, records.size);
	for (size_t at = 0; at < records.size / sizeof(*words);) {
		const struct perf_event_header *record =
			(const void *)(records.data + at * sizeof(*words));
		size_t end = at + record->size / sizeof(*words);
		uint64_t *id = &words[record->type == PERF_RECORD_SAMPLE ? at + 1 : end - 1];
		const uint64_t *known = g_hash_table_lookup(renaming->ids, id);
		if (known)
			*id = *known;
		at = end;
	}
	return renaming->consume(renaming->context,
				 (struct bytes){ (uint8_t *)words, records.size }, error);
}

static bool drain(const struct cpu_ring *ring, record_consumer consume, void *context,
		  GError **error)
{
	if (!g_hash_table_size(ring->ids))
		return ring_drain(ring->ring, consume, context, error);
	struct renaming renaming = { ring->ids, consume, context };
	return ring_drain(ring->ring, restore_ids, &renaming, error);
}

bool ring_set_drain(ring_set *set, record_consumer consume, void *context, GError **error)
{
	for (guint i = 0; i < set->rings->len; i++)
		if (ring_at(set, i)->ring && !drain(ring_at(set, i), consume, context, error))
			return false;
	return true;
}
