#include "events/ring.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	int fd; /* -1 if the memory is not a mapping of ours. */
	bool backward;
	uint64_t position; /* The head at the last drain. */
};

struct ring *ring_new_in(void *memory, size_t size, bool backward)
{
	struct ring *made = g_new(struct ring, 1);
	*made = (struct ring){ memory, (uint8_t *)memory + getpagesize(), size, -1, backward };
	return made;
}

struct ring *ring_new(int fd, size_t size, bool backward, GError **error)
{
	/* It is the lack of PROT_WRITE that tells the kernel to overwrite. */
	void *memory = mmap(NULL, size + (size_t)getpagesize(),
			    backward ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		int number = errno;
		error_set_errno(error, number, "cannot map a buffer of %zu KiB for each CPU",
				size / 1024);
		error_hint(
			error,
			number == EPERM
				? "That is more than kernel.perf_event_mlock_kb and ulimit -l allow "
				  "without CAP_IPC_LOCK. Raise one, or give a smaller size with --mmap-pages."
				: "Give a smaller size with --mmap-pages.");
		return NULL;
	}
	struct ring *made = ring_new_in(memory, size, backward);
	made->fd = fd;
	return made;
}

void ring_free(struct ring *ring)
{
	if (ring && ring->fd >= 0)
		munmap(ring->control, ring->size + (size_t)getpagesize());
	g_free(ring);
}

static size_t offset_of(const struct ring *ring, uint64_t position)
{
	return position & (ring->size - 1);
}

/* Records are aligned to 8 bytes, so a header never wraps. */
static size_t record_size(const struct ring *ring, uint64_t position)
{
	return ((const struct perf_event_header *)(ring->data + offset_of(ring, position)))->size;
}

static void copy_out(const struct ring *ring, uint64_t position, size_t size, uint8_t *out)
{
	size_t offset = offset_of(ring, position);
	size_t first = MIN(size, ring->size - offset);
	memcpy(out, ring->data + offset, first);
	memcpy(out + first, ring->data, size - first);
}

/* How many bytes of whole records lie between the position and @head or the ring's end. */
static size_t unbroken_size(const struct ring *ring, uint64_t head)
{
	size_t room = ring->size - offset_of(ring, ring->position);
	if (head - ring->position <= room)
		return head - ring->position;
	size_t size = 0;
	for (size_t next; size < room; size += next) {
		next = record_size(ring, ring->position + size);
		if (!next || size + next > room)
			break;
	}
	return size;
}

/* Only the one record that wraps is copied. */
static bool drain_forward(struct ring *ring, record_consumer consume, void *context, GError **error)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	while (ring->position != head) {
		struct bytes records = { ring->data + offset_of(ring, ring->position),
					 unbroken_size(ring, head) };
		g_autofree uint8_t *joined = NULL;
		if (!records.size) {
			records.size = record_size(ring, ring->position);
			if (!records.size)
				return error_set(error, ERROR_BAD_DATA,
						 "the kernel's buffer holds a record of no size");
			records.data = joined = g_malloc(records.size);
			copy_out(ring, ring->position, records.size, joined);
		}
		if (!consume(context, records, error))
			return false;
		ring->position += records.size;
		__atomic_store_n(&ring->control->data_tail, ring->position, __ATOMIC_RELEASE);
	}
	return true;
}

/* The head counts down, so reading on from it gives the newest record first. */
static bool drain_backward(struct ring *ring, record_consumer consume, void *context,
			   GError **error)
{
	if (ring->fd >= 0)
		ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	size_t fresh = MIN(ring->position - head, ring->size);
	g_autofree uint8_t *reversed = g_malloc(fresh);
	size_t taken = 0;
	for (size_t next; taken < fresh; taken += next) {
		next = record_size(ring, head + taken);
		if (!next || taken + next > fresh) /* The oldest is partly overwritten. */
			break;
		copy_out(ring, head + taken, next, reversed + fresh - taken - next);
	}
	ring->position = head;
	if (ring->fd >= 0)
		ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	return !taken || consume(context, (struct bytes){ reversed + fresh - taken, taken }, error);
}

bool ring_drain(struct ring *ring, record_consumer consume, void *context, GError **error)
{
	return ring->backward ? drain_backward(ring, consume, context, error)
			      : drain_forward(ring, consume, context, error);
}
