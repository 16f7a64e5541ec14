#include "events/open.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "events/cgroup.h"
#include "events/privilege.h"

enum {
	MOST_FIELDS_SHOWN = 32
};

struct place {
	int cpu;
	pid_t thread;
	int cgroup_fd;
	int group_fd;
};

static int open_once(struct perf_event_attr attr, const struct place *place)
{
	bool in_cgroup = place->cgroup_fd >= 0;
	return (int)syscall(SYS_perf_event_open, &attr,
			    in_cgroup ? place->cgroup_fd : place->thread, place->cpu,
			    place->group_fd,
			    PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

static bool is_hardware(const struct event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && !event_is_tracepoint(event);
}

/* Takes one thing out of the request after the error @number. False if nothing is left to try. */
static bool ask_for_less(struct event *event, int number, const struct place *place)
{
	struct perf_event_attr *attr = &event->attr;
	if (number == EINVAL && attr->read_format & PERF_FORMAT_LOST) { /* Linux 6.0 */
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
		return true;
	}
	if (number == EINVAL && attr->build_id) { /* Linux 5.12 */
		attr->build_id = 0;
		return true;
	}
	/* Recent kernels count their part of a stack as watching the kernel. */
	if (number == EACCES && attr->exclude_kernel && attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
	    !attr->exclude_callchain_kernel) {
		attr->exclude_callchain_kernel = 1;
		return true;
	}
	/* Not for a tracepoint, which would then miss every hit in the kernel without a word. */
	if (number == EACCES && !event->levels_chosen && !event_is_tracepoint(event) &&
	    place->thread != -1) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		event->levels_chosen = true;
		g_autofree char *plain = event->name;
		event->name = g_strconcat(plain, ":u", NULL);
		return true;
	}
	return false;
}

static bool refuse_invalid(const struct event *event, const struct place *place, GError **error)
{
	long most = kernel_setting("perf_event_max_sample_rate", G_MAXLONG);
	if (event->attr.freq && event->attr.sample_freq > (uint64_t)most)
		return error_hint(error, "kernel.perf_event_max_sample_rate allows -F up to %ld.",
				  most);
	if (place->group_fd >= 0)
		return error_hint(error, "Its {group} may need more counters than the CPU has.");
	return false;
}

static bool refuse(const struct event *event, int number, const struct place *place, GError **error)
{
	bool absent = number == ENOENT || number == EOPNOTSUPP || number == ENXIO ||
		      (number == EINVAL && event->attr.type == PERF_TYPE_HW_CACHE);
	if (absent && is_hardware(event)) {
		error_set(error, ERROR_UNSUPPORTED, "this machine does not support '%s'",
			  event->name);
		return error_hint(
			error,
			event->attr.precise_ip
				? "Try it with fewer p modifiers. See: kp list hw"
				: "Virtual machines often lack hardware counters; cpu-clock needs none.");
	}
	error_set_errno(error, number, "cannot open the event '%s'", event->name);
	struct rlimit limit;
	if (number == EACCES || number == EPERM) {
		struct privilege privilege = privilege_read();
		privilege_hint(&privilege, &event->attr, place->thread, error);
	} else if (number == EMFILE && !getrlimit(RLIMIT_NOFILE, &limit)) {
		error_hint(error,
			   "Each event takes a descriptor for each CPU and thread, and the hard "
			   "limit is %ju. Raise it (ulimit -Hn), or watch less.",
			   (uintmax_t)limit.rlim_max);
	} else if (number == ENOSYS) {
		error_hint(error, "The kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides it.");
	} else if (number == ENOENT && place->cgroup_fd >= 0) {
		error_hint(error, "The cgroup '%s' lacks the perf_event controller.",
			   event->cgroup);
	} else if (number == EINVAL) {
		refuse_invalid(event, place, error);
	}
	return false;
}

static bool set_filter(const struct event *event, int fd, GError **error)
{
	g_autofree char *filter = g_strdup(event->site_filter);
	if (event->filter)
		filter_narrow(&filter, event->filter);
	if (!filter || !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return true;
	if (!event->filter)
		return error_set_errno(error, errno, "the kernel cannot test the branches of %s",
				       event->name);
	g_autoptr(GPtrArray) names = event_field_names(event);
	g_autofree char *fields = text_list(names, MOST_FIELDS_SHOWN);
	error_set(error, ERROR_USAGE, "the kernel refuses the filter '%s' for %s", event->filter,
		  event->name);
	error_hint(error, "Its fields are: %s.",
		   names->len ? fields : "only common_pid, comm and cpu");
	if (strstr(event->filter, "duration"))
		return error_hint(
			error,
			"Only kp trace 'FUNCTION%%return' has a duration. For events that exist, record the entry and the return, and use kp report --latency.");
	return error_hint(error, "Filters look like: size > 10 && name ~ \"*.c\"");
}

/* The id of its first descriptor that is open, or 0. */
static uint64_t first_id(const struct event *event)
{
	for (guint i = 0; i < event->descriptors->len; i++)
		if (event_descriptor(event, i)->fd >= 0)
			return event_descriptor(event, i)->id;
	return 0;
}

static bool open_place(struct event *event, const struct place *place, GError **error)
{
	struct event_descriptor descriptor = { .fd = -1, .cpu = place->cpu };
	bool is_offline = cpu_list_has(event->offline_cpus, place->cpu);
	if (event->group && place->group_fd < 0) {
		g_array_append_val(event->descriptors, descriptor);
		return true;
	}
	do
		descriptor.fd = open_once(event->attr, place);
	while (descriptor.fd < 0 && !first_id(event) && ask_for_less(event, errno, place));
	/* An offline CPU takes no event for all tasks, and on some machines no hardware event. */
	if (descriptor.fd < 0 && errno != ESRCH && !(is_offline && errno != EMFILE))
		return refuse(event, errno, place, error);

	if (descriptor.fd >= 0)
		ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
	g_array_append_val(event->descriptors, descriptor);
	return descriptor.fd < 0 || set_filter(event, descriptor.fd, error);
}

bool event_open(struct event *event, const GArray *cpus, const GArray *threads,
		const struct event *group, GError **error)
{
	struct place place = { .cgroup_fd =
				       event->cgroup ? cgroup_open(event->cgroup, error) : -1 };
	event->group = group;
	bool opened = !event->cgroup || place.cgroup_fd >= 0;
	for (guint i = 0; opened && i < cpus->len * threads->len; i++) {
		place.cpu = g_array_index(cpus, int, i / threads->len);
		place.thread = g_array_index(threads, pid_t, i % threads->len);
		place.group_fd = group ? event_descriptor(group, i)->fd : -1;
		opened = open_place(event, &place, error);
	}
	if (place.cgroup_fd >= 0)
		close(place.cgroup_fd);
	if (opened)
		log_verbose("opened %s on %u descriptor%s", event->name, event->descriptors->len,
			    text_plural(event->descriptors->len));
	else
		event_close(event);
	return opened;
}

int event_reopen(struct event *event, int cpu)
{
	guint index = 0;
	while (index < event->descriptors->len && event_descriptor(event, index)->cpu != cpu)
		index++;
	if (index == event->descriptors->len)
		return -1;
	struct place place = {
		.cpu = cpu,
		.thread = -1,
		.cgroup_fd = event->cgroup ? cgroup_open(event->cgroup, NULL) : -1,
		.group_fd = event->group ? event_descriptor(event->group, index)->fd : -1,
	};
	bool has_place =
		(!event->cgroup || place.cgroup_fd >= 0) && (!event->group || place.group_fd >= 0);
	int fd = has_place ? open_once(event->attr, &place) : -1;
	if (place.cgroup_fd >= 0)
		close(place.cgroup_fd);
	if (fd < 0)
		return -1;
	if (!set_filter(event, fd, NULL)) {
		close(fd);
		return -1;
	}

	/* Recordings and readers have the ids from the start, so the new one borrows one. */
	struct event_descriptor *old = event_descriptor(event, index);
	struct event_descriptor fresh = { fd, cpu, old->id ? old->id : first_id(event) };
	ioctl(fd, PERF_EVENT_IOC_ID, &fresh.new_id);
	event_read(event, index, fresh.earlier);
	if (old->fd >= 0)
		close(old->fd);
	*old = fresh;
	return fd;
}

bool event_control(const struct event *event, unsigned long request, unsigned long argument,
		   GError **error)
{
	for (guint i = 0; i < event->descriptors->len; i++) {
		int fd = event_descriptor(event, i)->fd;
		if (fd >= 0 && ioctl(fd, request, argument))
			return error_set_errno(error, errno, "cannot control the event '%s'",
					       event->name);
	}
	return true;
}

bool event_is_available(const struct event *event)
{
	struct perf_event_attr attr = event->attr;
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	int fd = open_once(attr, &(struct place){ .cpu = -1, .cgroup_fd = -1, .group_fd = -1 });
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}
