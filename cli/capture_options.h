/* The options by which kp trace, record and stat choose their events and their target. */
#pragma once

#include "capture/capture.h"
#include "cli/command.h"
#include "cli/site_options.h"

enum capture_key {
	CAPTURE_EVENT = 1000, /* Above every command's own keys. */
	CAPTURE_FILTER,
	CAPTURE_BPF_FILTER,
	CAPTURE_PROBE,
	CAPTURE_EXEC,
	CAPTURE_MODULE,
	CAPTURE_TARGET_NS,
	CAPTURE_VMLINUX,
	CAPTURE_NO_INLINES,
	CAPTURE_MAX_PROBES,
	CAPTURE_SHARED,
	CAPTURE_URETPROBE,
	CAPTURE_IMPORT,
	CAPTURE_ALL_CPUS,
	CAPTURE_CPU,
	CAPTURE_PID,
	CAPTURE_TID,
	CAPTURE_CGROUP,
	CAPTURE_NO_INHERIT,
	CAPTURE_DURATION,
	CAPTURE_QUIET,
	CAPTURE_VERBOSE,
	CAPTURE_GRAPH,
	CAPTURE_GRAPH_DEPTH,
};

/* clang-format off */
/* For option tables. The letters of --exec, --module and --duration differ by command, or are 0. */
#define CAPTURE_OPTIONS(exec, module, duration, probe_flags) \
	{ CAPTURE_EVENT, 'e', "event", "EVENT", "Events, as in kp list; with commas, globs or {groups}" }, \
	{ CAPTURE_PROBE, 0, "probe", "PROBE", "Add this probe for this run only; the syntax is kp probe's", probe_flags }, \
	{ CAPTURE_IMPORT, 0, "import", "FILE", "Use the probes of a kp probe --export file: all, or those that you name" }, \
	{ CAPTURE_FILTER, 0, "filter", "FILTER", "Filter the event or probe before it, as in 'count > 4096'" }, \
	{ CAPTURE_BPF_FILTER, 0, "bpf-filter", "FILE", "Filter the probes with your own BPF program: a C file or an object" }, \
	{ CAPTURE_EXEC, exec, "exec", "PATH", "The program or library of the probes after it" }, \
	{ CAPTURE_MODULE, module, "module", "MODULE", "The kernel module of the probes after it" }, \
	{ CAPTURE_TARGET_NS, 0, "target-ns", "PID", "Look for programs in the mount namespace of this process" }, \
	{ CAPTURE_VMLINUX, 0, "vmlinux", "FILE", "The running kernel's debug info" }, \
	{ CAPTURE_NO_INLINES, 0, "no-inlines", NULL, "Leave out the inlined copies of a function" }, \
	{ CAPTURE_MAX_PROBES, 0, "max-probes", "N", "Allow N sites for each probe (default 8192; more where attaching is quick)" }, \
	{ CAPTURE_SHARED, 0, "shared", NULL, SHARED_HELP }, \
	{ CAPTURE_URETPROBE, 0, "uretprobe", NULL, URETPROBE_HELP }, \
	LIMIT_OPTIONS(""), \
	{ CAPTURE_ALL_CPUS, 'a', "all-cpus", NULL, "Watch every CPU; the default without a command" }, \
	{ CAPTURE_CPU, 'C', "cpu", "LIST", "Watch these CPUs: 0,2-3" }, \
	{ CAPTURE_PID, 'p', "pid", "PID", "Watch these processes: 12,34" }, \
	{ CAPTURE_TID, 't', "tid", "TID", "Watch these threads: 12,34" }, \
	{ CAPTURE_CGROUP, 'G', "cgroup", "NAMES", "Watch a cgroup: one for all events, or one for each, as in a,,b" }, \
	{ CAPTURE_NO_INHERIT, 'i', "no-inherit", NULL, "Leave out new threads and children" }, \
	{ CAPTURE_DURATION, duration, "duration", "TIME", "Stop after this long: 5, 1.5s, 200ms, 2m" }, \
	{ CAPTURE_QUIET, 'q', "quiet", NULL, "Say nothing but errors and losses" }, \
	{ CAPTURE_VERBOSE, 'v', "verbose", NULL, "Say what is being done" }

#define GRAPH_OPTIONS \
	{ CAPTURE_GRAPH, 0, "graph", "ROOT", "Make a call graph of the function ROOT, from the probes that are hit under it" }, \
	{ CAPTURE_GRAPH_DEPTH, 0, "graph-depth", "N", "With --graph and no probe: follow direct calls N deep (default 3)" }
/* clang-format on */

struct capture_options {
	struct capture capture;
	enum image_kind kind; /* With `image`: the last --exec or --module. */
	const char *image;
	bool image_is_used;
	bool has_import; /* Then any --exec or --module may say where a build is. */
};

/* The bare words of @arguments are the command. */
void capture_options_init(struct capture_options *chosen, enum capture_purpose purpose,
			  const struct arguments *arguments);
bool capture_options_take(struct capture_options *chosen, const struct given_option *option,
			  GError **error);
/* As if -e @text, or --probe @text, came now. The text is borrowed. */
struct capture_request *capture_options_add(struct capture_options *chosen, const char *text,
					    bool is_probe);
/* What can be told only once all are taken. */
bool capture_options_check(struct capture_options *chosen, GError **error);

/* "'make -j4'", "'system wide'" or "process id '7'", as perf stat names a target. */
char *capture_describe_target(const struct capture *capture);
