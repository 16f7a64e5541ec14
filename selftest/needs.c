#include "selftest/needs.h"

#include <sched.h>

#include "base/error.h"
#include "bpf/compiler.h"
#include "bpf/library.h"
#include "elf/kallsyms.h"
#include "events/open.h"
#include "record/hook.h"
#include "selftest/trial.h"
#include "tracefs/probes.h"

static bool has_tracing(unsigned needs, GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	if (!fs || (needs & NEED_KPROBES && !tracefs_check_writable(fs, PROBE_KERNEL, error)) ||
	    (needs & NEED_UPROBES && !tracefs_check_writable(fs, PROBE_USER, error)))
		return false;
	if (!(needs & NEED_SYSCALLS) || tracefs_event_exists(fs, "syscalls", "sys_enter_openat"))
		return true;
	g_autofree char *readable = tracefs_header_page(fs, NULL, error);
	if (readable) {
		error_set(error, ERROR_UNSUPPORTED,
			  "the kernel has no tracepoints for system calls");
		error_hint(error, "They need CONFIG_FTRACE_SYSCALLS.");
	}
	return false;
}

static bool may_open(struct event *event, int cpu, pid_t thread, GError **error)
{
	g_autoptr(owned_event) own = event;
	if (!own)
		return false;
	own->attr.disabled = true;
	return trial_open_event(own, cpu, thread, error);
}

static struct event *new_dummy(void)
{
	return event_new("dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
}

static bool may_read_fields(GError **error)
{
	g_autoptr(tracefs) fs = tracefs_open(error);
	struct event *event = fs ? event_new_tracepoint(fs, "sched", "sched_switch", "sched",
							"sched_switch", error)
				 : NULL;
	if (event) {
		event->attr.sample_type = PERF_SAMPLE_RAW;
		event->attr.sample_period = 1;
	}
	return may_open(event, -1, 0, error);
}

static bool has_compiler(enum compiler_product product, GError **error)
{
	g_auto(GStrv) command = compiler_find(product, error);
	return command && (product != COMPILE_FILTER || compiler_check_headers(error));
}

bool needs_are_met(unsigned needs, struct trial *trial, GError **error)
{
	uint64_t address;
	return (!(needs & (NEED_TRACEFS | NEED_KPROBES | NEED_UPROBES | NEED_SYSCALLS)) ||
		has_tracing(needs, error)) &&
	       (!(needs & NEED_EVENTS) || may_open(new_dummy(), -1, 0, error)) &&
	       (!(needs & NEED_FIELDS) || may_read_fields(error)) &&
	       (!(needs & NEED_CPU_EVENTS) || may_open(new_dummy(), sched_getcpu(), -1, error)) &&
	       (!(needs & NEED_ADDRESSES) ||
		kallsyms_find(KALLSYMS_PATH, "_stext", &address, error)) &&
	       (!(needs & NEED_BPF) || library_check_available(error)) &&
	       (!(needs & NEED_CLANG) || has_compiler(COMPILE_FILTER, error)) &&
	       (!(needs & NEED_CC) ||
		(hook_check_loadable(error) && has_compiler(COMPILE_HOOK, error))) &&
	       (!(needs & NEED_SUBJECT) || trial_write_subject(trial, error));
}
