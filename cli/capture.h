/*
 * What trace, record and stat share: the options that choose events and a target, and the
 * temporary probes behind them.
 *
 *   capture_init
 *   capture_take_option   for each option that is not the command's own
 *   capture_plan          checks the target and resolves the probes; changes nothing
 *   capture_install       adds the probes and fills in `events`
 *   ...                   a session on `events` and `target`, freed again
 *   capture_end           removes the probes, whatever came before
 */
#pragma once

#include "capture/temporary.h"
#include "cli/command.h"
#include "cli/site_options.h"
#include "events/session.h"
#include "probe/plan/naming.h"
#include "probe/resolve/targets.h"

enum capture_key {
	CAPTURE_EVENT = 1000, /* Above every command's own keys. */
	CAPTURE_FILTER,
	CAPTURE_BPF_FILTER,
	CAPTURE_PROBE,
	CAPTURE_EXEC,
	CAPTURE_MODULE,
	CAPTURE_VMLINUX,
	CAPTURE_NO_INLINES,
	CAPTURE_SHARED,
	CAPTURE_URETPROBE,
	CAPTURE_ALL_CPUS,
	CAPTURE_CPU,
	CAPTURE_PID,
	CAPTURE_TID,
	CAPTURE_CGROUP,
	CAPTURE_NO_INHERIT,
	CAPTURE_DURATION,
	CAPTURE_QUIET,
	CAPTURE_VERBOSE,
};

/* clang-format off */
/* For option tables. The letters of --exec, --module and --duration differ by command, or are 0. */
#define CAPTURE_OPTIONS(exec, module, duration, probe_flags) \
	{ CAPTURE_EVENT, 'e', "event", "EVENT", "Events, as in kp list; with commas, globs or {groups}" }, \
	{ CAPTURE_PROBE, 0, "probe", "SPEC", "A probe that lasts for this run, as in kp probe", probe_flags }, \
	{ CAPTURE_FILTER, 0, "filter", "FILTER", "Keep only these hits of the event or probe before it" }, \
	{ CAPTURE_BPF_FILTER, 0, "bpf-filter", "FILE", "Keep only the hits of probes that this BPF program or C file keeps" }, \
	{ CAPTURE_EXEC, exec, "exec", "PATH", "The program or library of the probes after it" }, \
	{ CAPTURE_MODULE, module, "module", "MODULE", "The kernel module of the probes after it" }, \
	{ CAPTURE_VMLINUX, 0, "vmlinux", "FILE", "The running kernel's debug info" }, \
	{ CAPTURE_NO_INLINES, 0, "no-inlines", NULL, "Leave out the inlined copies of a function" }, \
	{ CAPTURE_SHARED, 0, "shared", NULL, SHARED_HELP }, \
	{ CAPTURE_URETPROBE, 0, "uretprobe", NULL, URETPROBE_HELP }, \
	{ CAPTURE_ALL_CPUS, 'a', "all-cpus", NULL, "Watch every CPU; the default without a command" }, \
	{ CAPTURE_CPU, 'C', "cpu", "LIST", "Watch these CPUs: 0,2-3" }, \
	{ CAPTURE_PID, 'p', "pid", "PID", "Watch these processes, with commas" }, \
	{ CAPTURE_TID, 't', "tid", "TID", "Watch these threads, with commas" }, \
	{ CAPTURE_CGROUP, 'G', "cgroup", "NAMES", "One cgroup for all events, or one each: a,,b" }, \
	{ CAPTURE_NO_INHERIT, 'i', "no-inherit", NULL, "Leave out new threads and children" }, \
	{ CAPTURE_DURATION, duration, "duration", "TIME", "Stop after this long: 5, 1.5s, 200ms, 2m" }, \
	{ CAPTURE_QUIET, 'q', "quiet", NULL, "Say nothing but errors and losses" }, \
	{ CAPTURE_VERBOSE, 'v', "verbose", NULL, "Say what is being done" }
/* clang-format on */

/* One -e or one probe. Strings are borrowed from argv, but for the filter. */
struct capture_request {
	const char *text;
	bool is_probe;
	enum image_kind kind; /* With `image`: the --exec or --module in effect. */
	const char *image;
	char *filter; /* For the kernel, or NULL. */

	/* Of a probe, from capture_plan() on. */
	probe_spec *spec;
	target *opened;
	probe_plan *plan;

	GPtrArray *events; /* From capture_install() on: its own, borrowed. */
};

struct capture {
	GPtrArray *requests; /* struct capture_request */
	struct session_target target;
	struct plan_options plan_options;
	bool traces; /* Probes are planned for a traced_reader, which also applies their filters. */
	GPtrArray *events;
	const char *filter_path;    /* Of --bpf-filter, or NULL. */
	struct user_filter *filter; /* From capture_plan() on. See cli/capture_bpf.h. */

	GPtrArray *cgroups; /* The value of each -G. */
	struct search search;
	enum image_kind kind;
	const char *image;
	bool image_is_used;
	target_set *targets;
	event_namer *namer;
	tracefs *fs;
	temporary_probes *probes;
	bool aggregates;	 /* cli/question_probes.h then sees to the BPF filter. */
	GPtrArray *watched_defs; /* What BPF reads arguments by. */
	GPtrArray *filtered;	 /* struct watched_probe; or NULL. */
	struct programs *filtering;
	unsigned chains; /* How many numbers the plans so far have given to chains of steps. */
	pid_t guard;
	guint requests_before_cgroup; /* Before the last -G. */
};

/* The bare words of @arguments are the command. */
void capture_init(struct capture *capture, const struct arguments *arguments);
bool capture_take_option(struct capture *capture, const struct given_option *option,
			 GError **error);
/* As if -e @text, or --probe @text, came now. The text is borrowed. */
struct capture_request *capture_add_request(struct capture *capture, const char *text,
					    bool is_probe);
/* What can be told only once all are taken. capture_plan() starts with it. */
bool capture_check_options(struct capture *capture, GError **error);
bool capture_plan(struct capture *capture, GError **error);
bool capture_install(struct capture *capture, GError **error);
/* Ends the command of a stopped @session, says if that was unusual, and gives the exit status. */
int capture_finish_command(const struct session *session);
/* Returns @status; or fails, unless @error is set already, if a probe has to stay. */
int capture_end(struct capture *capture, int status, GError **error);

/* The struct plan_site of each site of @event, borrowed. Empty unless it is one of @request's. */
GPtrArray *capture_list_sites(const struct capture_request *request, const struct event *event);
/* "'make -j4'", "'system wide'" or "process id '7'", as perf stat names a target. */
char *capture_describe_target(const struct capture *capture);
