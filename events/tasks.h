/* Processes and threads, as /proc shows them. Lists are GArrays of pid_t. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct task_status {
	char comm[16];
	pid_t process, parent;
	pid_t tracer; /* The thread that has it under ptrace, or 0. */
	unsigned threads;
	bool is_zombie;
};

GArray *tasks_new(void);
/* Adds @task unless it is there already. */
void tasks_add(GArray *tasks, pid_t task);
GArray *tasks_list_processes(void);
/* Empty if @process has gone. */
GArray *tasks_list_threads(pid_t process);
/* False if @thread has gone. */
bool task_read_status(pid_t thread, struct task_status *status);
/* When @thread began, in clock ticks since boot; 0 if it has gone. */
guint64 task_start_time(pid_t thread);
