#include "cli/stat/stack_names.h"

#include <sys/utsname.h>
#include <time.h>

#include "capture/perf/attributes.h"
#include "capture/perf/existing.h"
#include "capture/perf/rings.h"
#include "cli/message.h"
#include "elf/arch.h"
#include "elf/running_kernel.h"
#include "events/open.h"
#include "perfdata/order.h"
#include "perfdata/sample.h"
#include "symbols/stack.h"

enum {
	RING_BYTES = 256 * 1024,
	QUEUED_MOST_BYTES = 4 << 20,
	NS_PER_US = 1000,
};

struct stack_names {
	struct session *session;
	const struct event *tracker;
	ring_set *rings;
	order_queue *queue;
	struct known_modules modules;
	struct symbol_options options;
	struct recording_info info;
	machine *host;
	GPtrArray *stacks;    /* A GArray of struct frame for each merged id. The first is empty. */
	GHashTable *by_place; /* From the files and offsets of a stack to its merged id. */
	GHashTable *by_id;    /* From the id in a key to its merged id. */
};

static bool queue_records(void *context, struct bytes records, G_GNUC_UNUSED GError **error)
{
	stack_names *names = context;
	for (size_t offset = 0; offset < records.size;) {
		const struct perf_event_header *record = (const void *)(records.data + offset);
		struct sample sample;
		if (sample_decode(&names->tracker->attr, record, &sample))
			order_queue_push(names->queue, record, sample.time, 0);
		offset += record->size;
	}
	return true;
}

static bool open_tracker(stack_names *names, GError **error)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new();
	attributes_set(own, &(struct sampler_options){ 0 }, NULL);
	struct event *tracker = own->pdata[0];
	tracker->attr.use_clockid = true;
	tracker->attr.clockid = CLOCK_MONOTONIC;
	g_ptr_array_add(names->session->events, tracker);
	names->tracker = tracker;
	if (!session_open(names->session, error))
		return false;
	names->modules.list = running_kernel_modules(NULL);
	names->rings = ring_set_new(own, RING_BYTES, false, error);
	return names->rings &&
	       (tracker->attr.enable_on_exec ||
		event_control(tracker, PERF_EVENT_IOC_ENABLE, 0, error)) &&
	       existing_report(names->session, &tracker->attr, queue_records, names, error);
}

stack_names *stack_names_new(const struct search *search, GError **error)
{
	g_autoptr(stack_names) names = g_new0(stack_names, 1);
	names->queue = order_queue_new();
	names->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	names->by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	names->by_id = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(names->stacks, g_array_new(FALSE, FALSE, sizeof(struct frame)));

	struct utsname system;
	uname(&system);
	recording_info_init(&names->info);
	names->info.release = g_strdup(system.release);
	names->options = (struct symbol_options){ .search = *search, .warn = message_warning };
	names->host = machine_new(&names->options, &names->info, error);
	return names->host ? g_steal_pointer(&names) : NULL;
}

stack_names *stack_names_open(struct session *session, const struct search *search, GError **error)
{
	g_autoptr(stack_names) names = stack_names_new(search, error);
	if (!names)
		return NULL;
	names->session = session;
	return open_tracker(names, error) ? g_steal_pointer(&names) : NULL;
}

void stack_names_take(stack_names *names, const struct event *tracker, struct bytes records)
{
	names->tracker = tracker;
	queue_records(names, records, NULL);
}

void stack_names_free(stack_names *names)
{
	if (!names)
		return;
	ring_set_free(names->rings);
	order_queue_free(names->queue);
	g_clear_pointer(&names->modules.list, g_array_unref);
	g_ptr_array_unref(names->stacks);
	g_hash_table_unref(names->by_place);
	g_hash_table_unref(names->by_id);
	g_clear_pointer(&names->host, machine_free);
	recording_info_clear(&names->info);
	g_free(names);
}

static void apply_until(stack_names *names, uint64_t time)
{
	uint64_t tag;
	for (const struct perf_event_header *record;
	     (record = order_queue_pop(names->queue, time, &tag));)
		machine_apply(names->host, record);
}

static GArray *resolve(stack_names *names, const struct stack_trace *trace)
{
	const struct thread *thread =
		trace->is_user
			? machine_thread(names->host, (int32_t)trace->pid, (int32_t)trace->pid)
			: NULL;
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_array_append_vals(addresses, trace->frames, MIN(trace->count, MAX_STACK_FRAMES));
	/* From Linux 6.12 an x86 kernel may have put it there itself. */
	if (trace->caller && trace->count &&
	    (trace->frames[1] != trace->caller || arch_of_host() == &arch_arm64))
		g_array_insert_val(addresses, 1, trace->caller);

	g_autofree struct stack *stack = g_new(struct stack, 1);
	stack->depth = 0;
	for (guint i = 0; i < addresses->len; i++) {
		uint64_t address = g_array_index(addresses, uint64_t, i);
		/* Code without frame pointers leaves data where the next frame is looked for. */
		if (i && thread && !machine_mapping(names->host, thread, address))
			break;
		struct frame frame;
		/* On x86 a kprobe's address is given as if its int3 had run. */
		bool is_past = !i && !thread && arch_of_host() == &arch_x86_64;
		machine_resolve(names->host, thread, address - is_past, i > 0, &frame);
		stack_push_with_inlined(stack, STACK_DEPTH_MOST, frame, i > 0);
	}
	return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(struct frame)), stack->frames,
				   stack->depth);
}

static void add_stack(stack_names *names, const struct kept_stack *stack)
{
	g_autoptr(GArray) frames = resolve(names, &stack->trace);
	g_autoptr(GString) place = g_string_new(NULL);
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);
		g_string_append_printf(place, "%s+%" G_GINT64_MODIFIER "x\n", frame->binary->path,
				       frame->offset);
	}
	void *merged = g_hash_table_lookup(names->by_place, place->str);
	if (!merged) {
		merged = GUINT_TO_POINTER(names->stacks->len);
		g_ptr_array_add(names->stacks, g_steal_pointer(&frames));
		g_hash_table_insert(names->by_place, g_strdup(place->str), merged);
	}
	g_hash_table_insert(names->by_id, GSIZE_TO_POINTER(stack->id), merged);
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = ((const struct kept_stack *)left)->trace.time;
	uint64_t b = ((const struct kept_stack *)right)->trace.time;
	return (a > b) - (a < b);
}

void stack_names_add(stack_names *names, GArray *stacks, uint64_t until)
{
	g_array_sort(stacks, compare_times);
	for (guint i = 0; i < stacks->len; i++) {
		const struct kept_stack *stack = &g_array_index(stacks, struct kept_stack, i);
		apply_until(names, stack->trace.time);
		add_stack(names, stack);
	}
	apply_until(names, until);
}

void stack_names_update(stack_names *names, const programs *loaded)
{
	uint64_t listed = (uint64_t)g_get_monotonic_time() * NS_PER_US;
	g_autoptr(GArray) ids = programs_list_stacks(loaded);
	g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct kept_stack));
	for (guint i = 0; i < ids->len; i++) {
		struct kept_stack stack = { g_array_index(ids, uint64_t, i) };
		if (!stack_names_merge(names, stack.id) &&
		    programs_find_stack(loaded, stack.id, &stack.trace))
			g_array_append_val(stacks, stack);
	}
	ring_set_drain(names->rings, queue_records, names, NULL);
	existing_report_modules(&names->modules, listed, &names->tracker->attr, queue_records,
				names, NULL);
	stack_names_add(names, stacks, listed);
}

enum session_wake stack_names_wait(stack_names *names, const programs *loaded, gint64 deadline)
{
	enum session_wake wake = ring_set_wait(names->rings, names->session, deadline);
	ring_set_drain(names->rings, queue_records, names, NULL);
	if (order_queue_size(names->queue) > QUEUED_MOST_BYTES)
		stack_names_update(names, loaded);
	return wake;
}

uint64_t stack_names_merge(void *names, uint64_t id)
{
	return GPOINTER_TO_UINT(
		g_hash_table_lookup(((stack_names *)names)->by_id, GSIZE_TO_POINTER(id)));
}

const GArray *stack_names_frames(const stack_names *names, uint64_t merged)
{
	return names->stacks->pdata[merged];
}

const char *stack_names_find_symbol(void *names, uint64_t address, uint64_t *start)
{
	struct frame frame;
	machine_resolve_data(((stack_names *)names)->host, NULL, address, &frame);
	*start = address - frame.distance;
	return frame.function ? frame.function->name : NULL;
}
