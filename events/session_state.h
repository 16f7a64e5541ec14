/* What a run watches and holds. events/session.h takes it from start to end. */
#pragma once

#include "events/event.h"
#include "events/workload.h"

/* What to watch. With CPUs or tasks named, a command only sets how long. */
struct session_target {
	bool all_cpus;
	GArray *cpus;	      /* int, or NULL. With tasks: only while they run there. */
	GArray *processes;    /* pid_t, or NULL. */
	GArray *threads;      /* pid_t, or NULL. */
	char *const *command; /* Or NULL. */
	bool no_inherit;      /* Leave out the threads and processes that they start. */
	bool spare_stdout;    /* The command's output goes to stderr. */
	gint64 duration;      /* In microseconds; 0 for no limit. */
};

enum session_mode {
	/* A task takes one descriptor, and an event that the CPU lacks is only marked. */
	SESSION_COUNT,
	/* A task takes a descriptor on each CPU, since rings are per CPU. */
	SESSION_SAMPLE,
};

struct session {
	const struct session_target *target;
	enum session_mode mode;
	GPtrArray *events;	   /* Shared with the caller. */
	GArray *cpus;		   /* int; only -1 when tasks are counted wherever they run. */
	GArray *threads;	   /* pid_t; only -1 when whole CPUs are watched. */
	struct workload *workload; /* Or NULL. */
	bool wants_trigger;
	/*
	 * Told once the events are enabled, and once before they are disabled. The second call may
	 * come from another thread, at any time until session_stop() or session_halt(). May be
	 * NULL.
	 */
	void (*on_switch)(void *context, bool is_on);
	void *switch_context;
	gint64 started, stopped; /* By g_get_monotonic_time(). */
	int signal;		 /* The one that ended the run, or 0. */
	/* The probed file that some process set out to write to, which ended the run; or NULL. */
	char *rewritten;

	GArray *online_cpus;  /* At the start. */
	GArray *covered_cpus; /* Those, and the ones that may come online. */
	GArray *offline_cpus; /* The covered ones that have not been seen online. */
	struct hotplug *hotplug;
	guint reopenings; /* Grows when events get new descriptors, in session_wait(). */
	struct heirs *heirs;
	struct probed_files *probed;
	struct semaphores *semaphores;
	struct rlimit descriptor_limit;
	gint64 next_task_check;
	struct watchdog *watchdog;
	GMutex lock;   /* Shared with the watchdog: for `halted` and the events' descriptors. */
	gint64 halted; /* When the events were disabled, or 0. */
};

bool session_target_has_tasks(const struct session_target *target);
/* Those of -p and of -t, as pid_t. */
GArray *session_target_list_tasks(const struct session_target *target);
bool session_target_is_cpus(const struct session_target *target);
bool session_watches_cpus(const struct session *session);
/* Whether what is watched is the command that kp runs. */
bool session_watches_command(const struct session *session);
