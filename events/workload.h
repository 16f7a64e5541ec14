/* The command that kp runs: forked first, and held until its events are open. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct workload;

/* The file that @name would run, or an error that says why there is none. */
char *workload_find_program(const char *name, GError **error);

/* With @spare_stdout, the command's output goes to stderr. */
struct workload *workload_new(char *const *command, bool spare_stdout, GError **error);
/* Sends a running command SIGTERM, once, and gives it a moment. False if it goes on. */
bool workload_end(struct workload *workload);
/* Starts with workload_end(). */
void workload_free(struct workload *workload);
typedef struct workload owned_workload;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_workload, workload_free)

pid_t workload_pid(const struct workload *workload);
/* Returns once the exec has happened or failed. Does nothing if it has been started. */
bool workload_start(struct workload *workload, GError **error);
/* Does not wait. */
bool workload_has_ended(struct workload *workload);
/* As a shell gives it: 128 + N after signal N. It is 0 until the command has ended. */
int workload_exit_status(const struct workload *workload);
/* The signal that ended it, or 0. */
int workload_signal(const struct workload *workload);
const struct rusage *workload_usage(const struct workload *workload);
