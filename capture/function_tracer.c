#include "capture/function_tracer.h"

#include <errno.h>
#include <kbuffer.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/error.h"
#include "perfdata/tracepoint.h"
#include "tracefs/instance.h"

enum {
	ALL_BUFFERS_KIB = 32 << 10,
	MIN_BUFFER_KIB = 1 << 10,
	MAX_BUFFER_KIB = 8 << 10,
	MAX_RECORD_BYTES = 40,
	INTERRUPT_FLAGS = 0x08 | 0x10 | 0x40, /* Hard, soft and not maskable. */
	KIB = 1024,
};

/* Every record starts with this. */
struct record_header {
	uint16_t type;
	uint8_t flags, preempt_count;
	int32_t thread;
};

struct waiting_record {
	uint64_t time;
	size_t size; /* 0 stands for a loss. */
	uint8_t bytes[MAX_RECORD_BYTES];
};

struct function_tracer {
	tracefs *fs;
	instance *own;
	tracepoint_set *formats;
	GArray *pipes; /* int */
	struct kbuffer *reader;
	GArray *waiting;
	uint64_t newest; /* The clock only counts records, which is cheaper than any other. */
	bool has_stopped;
};

static bool add_format(const function_tracer *tracer, const char *group, const char *name,
		       GError **error)
{
	g_autofree char *file = g_strdup_printf("events/%s/%s/format", group, name);
	g_autofree char *text = tracefs_read(tracer->fs, file, NULL, error);
	return text && tracepoint_set_add(tracer->formats, group, text, error);
}

static bool open_pipes(const function_tracer *tracer, GError **error)
{
	for (unsigned cpu = 0;; cpu++) {
		g_autofree char *name = g_strdup_printf("per_cpu/cpu%u/trace_pipe_raw", cpu);
		int fd = instance_open(tracer->own, name);
		if (fd >= 0)
			g_array_append_val(tracer->pipes, fd);
		else if (errno != ENODEV)
			return (cpu && errno == ENOENT) ||
			       error_set_errno(error, errno, "cannot read the trace of CPU %u",
					       cpu);
	}
}

function_tracer *function_tracer_new(tracefs *fs, GError **error)
{
	g_autoptr(function_tracer) tracer = g_new(function_tracer, 1);
	*tracer = (function_tracer){ fs,
				     instance_new(fs, error),
				     tracepoint_set_new(),
				     g_array_new(FALSE, FALSE, sizeof(int)),
				     kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE),
				     g_array_new(FALSE, FALSE, sizeof(struct waiting_record)) };
	g_autofree char *size = g_strdup_printf(
		"%d", CLAMP(ALL_BUFFERS_KIB / get_nprocs(), MIN_BUFFER_KIB, MAX_BUFFER_KIB));
	bool is_ready = tracer->own && add_format(tracer, "ftrace", "function", error) &&
			instance_write(tracer->own, "buffer_size_kb", size, error) &&
			instance_write(tracer->own, "trace_clock", "counter", error);
	return is_ready ? g_steal_pointer(&tracer) : NULL;
}

void function_tracer_free(function_tracer *tracer)
{
	if (!tracer)
		return;
	for (guint i = 0; i < tracer->pipes->len; i++)
		close(g_array_index(tracer->pipes, int, i));
	instance_free(tracer->own);
	tracepoint_set_free(tracer->formats);
	g_array_unref(tracer->pipes);
	kbuffer_free(tracer->reader);
	g_array_unref(tracer->waiting);
	g_free(tracer);
}

/* The kernel lets no tracer be set while a pipe is open. */
bool function_tracer_start(function_tracer *tracer, const GArray *threads, bool inherits,
			   GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (guint i = 0; i < threads->len; i++)
		g_string_append_printf(list, "%d ", g_array_index(threads, pid_t, i));
	const char *const settings[][2] = {
		{ "options/function-fork", inherits ? "1" : "0" },
		{ "options/event-fork", inherits ? "1" : "0" },
		{ "set_ftrace_pid", list->str },
		{ "set_event_pid", list->str },
		{ "current_tracer", "function" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		if (!instance_write(tracer->own, settings[i][0], settings[i][1], error))
			return false;
	return open_pipes(tracer, error);
}

bool function_tracer_add_event(function_tracer *tracer, const char *group, const char *name,
			       GError **error)
{
	g_autofree char *file = g_strdup_printf("events/%s/%s/enable", group, name);
	return add_format(tracer, group, name, error) &&
	       instance_write(tracer->own, file, "1", error);
}

void function_tracer_stop(function_tracer *tracer)
{
	instance_write(tracer->own, "tracing_on", "0", NULL);
	tracer->has_stopped = true;
}

/* Returns the time of its last record. */
static uint64_t read_page(const function_tracer *tracer, void *page)
{
	unsigned long long time = 0;
	struct waiting_record record = { 0 };
	kbuffer_load_subbuffer(tracer->reader, page);
	record.time = kbuffer_timestamp(tracer->reader);
	if (kbuffer_missed_events(tracer->reader))
		g_array_append_val(tracer->waiting, record);
	for (const void *data = kbuffer_read_event(tracer->reader, &time); data;
	     data = kbuffer_next_event(tracer->reader, &time)) {
		record.time = time;
		record.size = MIN((size_t)kbuffer_event_size(tracer->reader), sizeof(record.bytes));
		memcpy(record.bytes, data, record.size);
		if (record.size >= sizeof(struct record_header))
			g_array_append_val(tracer->waiting, record);
	}
	return record.time;
}

static int compare_times(const void *left, const void *right)
{
	const struct waiting_record *a = left, *b = right;
	return (a->time > b->time) - (a->time < b->time);
}

/* A thread moves between CPUs, so only what is no newer than the last reading is in order. */
void function_tracer_drain(function_tracer *tracer,
			   void (*take)(void *context, const struct traced_record *record),
			   void *context)
{
	uint64_t limit = tracer->has_stopped ? UINT64_MAX : tracer->newest;
	size_t page_size = (size_t)getpagesize();
	g_autofree void *page = g_malloc0(page_size);
	for (guint i = 0; i < tracer->pipes->len; i++) {
		/* A CPU may write as fast as this reads. */
		size_t left = MAX_BUFFER_KIB * (size_t)KIB / page_size;
		for (uint64_t time = 0;
		     (left || time < limit) &&
		     read(g_array_index(tracer->pipes, int, i), page, page_size) > 0;
		     left -= left > 0) {
			time = read_page(tracer, page);
			tracer->newest = MAX(tracer->newest, time);
		}
	}
	g_array_sort(tracer->waiting, compare_times);
	guint count = 0;
	for (; count < tracer->waiting->len; count++) {
		const struct waiting_record *one =
			&g_array_index(tracer->waiting, struct waiting_record, count);
		if (one->time > limit)
			break;
		struct record_header header;
		memcpy(&header, one->bytes, sizeof(header));
		struct traced_record record = {
			one->size ? tracepoint_set_find(tracer->formats, header.type) : NULL,
			{ one->bytes, one->size },
			header.thread,
			header.flags & INTERRUPT_FLAGS
		};
		if (record.format || !one->size)
			take(context, &record);
	}
	if (count)
		g_array_remove_range(tracer->waiting, 0, count);
}
