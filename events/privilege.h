/* Why perf_event_open refuses a caller, and what would change that. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

struct privilege {
	int paranoid; /* kernel.perf_event_paranoid */
	bool perfmon, admin;
};

struct privilege privilege_read(void);
/* Whether this process may open no event at all. */
bool privilege_forbids_all(void);
/* Adds the missing capability or sysctl to @error. @thread is -1 for a whole CPU. */
void privilege_hint(const struct privilege *privilege, const struct perf_event_attr *attr,
		    pid_t thread, GError **error);
/* The number in /proc/sys/kernel/@name, or @fallback. */
long kernel_setting(const char *name, long fallback);
