#include "events/privilege.h"

#include <stdlib.h>
#include <sys/capability.h>

#include "base/error.h"

enum {
	PARANOID_DEFAULT = 2,
	PARANOID_FORBIDS_ALL = 3, /* Debian's and Ubuntu's addition. */
};

long kernel_setting(const char *name, long fallback)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
	g_autofree char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? strtol(text, NULL, 10) : fallback;
}

static bool has_capability(cap_t set, cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	return set && !cap_get_flag(set, capability, CAP_EFFECTIVE, &value) && value == CAP_SET;
}

struct privilege privilege_read(void)
{
	cap_t set = cap_get_proc();
	struct privilege privilege = {
		.paranoid = (int)kernel_setting("perf_event_paranoid", PARANOID_DEFAULT),
		.perfmon = has_capability(set, CAP_PERFMON),
		.admin = has_capability(set, CAP_SYS_ADMIN),
	};
	cap_free(set);
	return privilege;
}

bool privilege_forbids_all(void)
{
	struct privilege privilege = privilege_read();
	return privilege.paranoid >= PARANOID_FORBIDS_ALL && !privilege.admin;
}

/* The highest perf_event_paranoid that allows the event, and what about it needs that. */
static int level_needed(const struct perf_event_attr *attr, pid_t thread, const char **what)
{
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW) {
		*what = "reading the fields of a tracepoint or probe";
		return -1;
	}
	if (thread == -1) {
		*what = "watching whole CPUs";
		return 0;
	}
	*what = attr->exclude_kernel ? "watching your own processes" : "watching the kernel";
	return attr->exclude_kernel ? 2 : 1;
}

void privilege_hint(const struct privilege *privilege, const struct perf_event_attr *attr,
		    pid_t thread, GError **error)
{
	const char *what;
	int level = level_needed(attr, thread, &what);
	bool capable = privilege->perfmon || privilege->admin;
	if (privilege->paranoid >= PARANOID_FORBIDS_ALL && !privilege->admin) {
		error_hint(error,
			   "kernel.perf_event_paranoid is %d, so every event needs CAP_SYS_ADMIN.",
			   privilege->paranoid);
		if (privilege->perfmon)
			level = PARANOID_DEFAULT;
	} else if (privilege->paranoid > level && !capable) {
		error_hint(error, "kernel.perf_event_paranoid is %d, so %s needs CAP_PERFMON.",
			   privilege->paranoid, what);
	} else if (!capable && thread > 0) {
		error_hint(error, "Watching a process of another user, or one that changed its "
				  "user, needs CAP_PERFMON. Run kp with sudo.");
		return;
	} else {
		error_hint(error, "Capabilities and kernel.perf_event_paranoid allow it, so the "
				  "cause is a seccomp filter, a user namespace, a security module "
				  "or lockdown, or the event cannot be used this way.");
		return;
	}
	error_hint(error, "Run kp with sudo, or: sudo sysctl kernel.perf_event_paranoid=%d", level);
}
