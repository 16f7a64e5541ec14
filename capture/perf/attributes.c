#include "capture/perf/attributes.h"

#include <time.h>

#include "base/error.h"
#include "events/privilege.h"

#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff0fff /* All but ds, es, fs and gs, which the kernel refuses. */
#elif defined(__i386__)
#define UNWIND_REGISTERS 0xffff
#elif defined(__aarch64__)
#define UNWIND_REGISTERS 0x1ffffffff
#define LINK_REGISTER (UINT64_C(1) << 30)
#else
#define UNWIND_REGISTERS 0
#endif

static void set_common(struct perf_event_attr *attr)
{
	attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			    PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
}

static void set_rate(struct event *event, const struct sampler_options *options)
{
	struct perf_event_attr *attr = &event->attr;
	/* kp takes every hit of a hidden event, and applies the rate to the one that it shows. */
	if (event->is_hidden) {
		attr->sample_period = 1;
		attr->freq = 0;
		/* A hit of sched_stat_runtime and its like would else be many samples. */
		attr->sample_type |= event->stands_for == event ? PERF_SAMPLE_PERIOD : 0;
		return;
	}
	bool chosen = attr->sample_period || options->period || options->frequency;
	if (!chosen && event_is_tracepoint(event)) {
		attr->sample_period = 1;
	} else if (!chosen) {
		long most = kernel_setting("perf_event_max_sample_rate", SAMPLER_DEFAULT_FREQUENCY);
		attr->freq = 1;
		attr->sample_freq = (uint64_t)MIN(most, SAMPLER_DEFAULT_FREQUENCY);
	} else if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = options->period ? options->period : options->frequency;
	}
	/* Asked for the period, software events and tracepoints sample every hit whatever it is. */
	if (attr->freq || !chosen)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_contents(struct event *event, const struct sampler_options *options)
{
	struct perf_event_attr *attr = &event->attr;
	if (options->raw || event_is_tracepoint(event) || event->is_hidden)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->data_address)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	enum call_graph call_graph = event->is_helper ? CALL_GRAPH_NONE : options->call_graph;
	if (call_graph || event->has_stack)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (call_graph == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = UNWIND_REGISTERS;
		attr->sample_stack_user = options->stack_bytes;
		attr->exclude_callchain_user = 1;
	}
#ifdef LINK_REGISTER
	/* For capture/hit_writer.c, which adds the caller that frame pointers skip. */
	if (call_graph && event->is_hidden) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = LINK_REGISTER;
	}
#endif
	attr->write_backward = options->overwrite;
}

/*
 * It is an event of its own so that it can cover every CPU and cgroup (a task may exec outside the
 * ones that are sampled), is never overwritten, and keeps its losses out of the others' counts.
 */
static struct event *new_tracker(const struct sampler_options *options)
{
	struct event *tracker = event_new("dummy:u", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr *attr = &tracker->attr;
	set_common(attr);
	attr->sample_period = 1;
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->comm = attr->comm_exec = attr->task = 1;
	attr->mmap = attr->mmap2 = attr->build_id = !options->skip_maps;
	attr->mmap_data = options->data_address || options->call_graph == CALL_GRAPH_DWARF;
	attr->context_switch = options->switch_events;
	tracker->levels_chosen = tracker->is_helper = true;
	return tracker;
}

/* BPF tells the time by CLOCK_MONOTONIC, and the events of one ring must share their clock. */
static void choose_clock(const GPtrArray *events, bool is_monotonic)
{
	for (guint i = 0; i < events->len; i++) {
		const struct perf_event_attr *attr =
			&((const struct event *)events->pdata[i])->attr;
		is_monotonic |= attr->type == PERF_TYPE_SOFTWARE &&
				attr->config == PERF_COUNT_SW_BPF_OUTPUT;
	}
	for (guint i = 0; is_monotonic && i < events->len; i++) {
		struct perf_event_attr *attr = &((struct event *)events->pdata[i])->attr;
		attr->use_clockid = true;
		attr->clockid = CLOCK_MONOTONIC;
	}
}

bool attributes_set(GPtrArray *events, const struct sampler_options *options, GError **error)
{
	if (options->call_graph == CALL_GRAPH_DWARF && !UNWIND_REGISTERS)
		return error_set(error, ERROR_UNSUPPORTED,
				 "kp cannot record DWARF call graphs on this architecture");
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];
		if (event->tool) {
			error_set(error, ERROR_USAGE, "'%s' cannot be sampled", event->name);
			return error_hint(error, "It is for kp stat.");
		}
		set_common(&event->attr);
		set_rate(event, options);
		set_contents(event, options);
	}
	g_ptr_array_add(events, new_tracker(options));
	choose_clock(events, options->monotonic);
	return true;
}
