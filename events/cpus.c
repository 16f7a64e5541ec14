#include "events/cpus.h"

#include <sys/ioctl.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "events/hotplug.h"
#include "events/open.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

enum {
	/*
	 * A virtual machine may have room for hundreds of CPUs that it will never get, and each one
	 * that is covered costs a buffer, and work at every fork of the target.
	 */
	MAX_ABSENT_CPUS = 8
};

static GArray *read_cpus(const char *path, GError **error)
{
	g_autofree char *text = NULL;
	return g_file_get_contents(path, &text, NULL, error) ? cpu_list_parse(text, error) : NULL;
}

static void list_coverable(struct session *session)
{
	g_autoptr(GArray) possible = read_cpus(CPU_FOLDER "possible", NULL);
	g_autoptr(GArray) present = read_cpus(CPU_FOLDER "present", NULL);
	const GArray *all = possible && present ? possible : session->online_cpus;
	for (guint i = 0, absent = 0; i < all->len; i++) {
		int cpu = g_array_index(all, int, i);
		bool is_online = cpu_list_has(session->online_cpus, cpu);
		if (!is_online && !cpu_list_has(present, cpu) && absent++ >= MAX_ABSENT_CPUS)
			continue;
		g_array_append_val(session->covered_cpus, cpu);
		if (!is_online)
			g_array_append_val(session->offline_cpus, cpu);
	}
}

bool cpus_list(struct session *session, GError **error)
{
	session->online_cpus = read_cpus(CPU_FOLDER "online", error);
	if (!session->online_cpus)
		return false;
	list_coverable(session);

	const GArray *wanted = session->target->cpus;
	for (guint i = 0; wanted && i < wanted->len; i++) {
		if (!cpu_list_has(session->online_cpus, g_array_index(wanted, int, i))) {
			g_autofree char *online = cpu_list_format(session->online_cpus);
			error_set(error, ERROR_NOT_FOUND, "CPU %d is not online",
				  g_array_index(wanted, int, i));
			return error_hint(error, "These are: %s", online);
		}
	}
	if (!wanted && (session->mode == SESSION_SAMPLE || session_watches_cpus(session)))
		wanted = session->covered_cpus;
	if (wanted)
		g_array_append_vals(session->cpus, wanted->data, wanted->len);
	else
		g_array_append_val(session->cpus, (int){ -1 });
	return true;
}

static bool is_meant_for(const struct session *session, const struct event *event, int cpu)
{
	const GArray *named = session->target->cpus;
	return event->descriptors->len && !event->is_cpu_wide &&
	       (event->is_helper || !named || cpu_list_has(named, cpu));
}

static void note_gap(struct event *event, int cpu)
{
	guint index = 0;
	while (index < event->late_cpus->len && g_array_index(event->late_cpus, int, index) < cpu)
		index++;
	if (!cpu_list_has(event->late_cpus, cpu))
		g_array_insert_val(event->late_cpus, index, cpu);
}

static void reopen_on(struct session *session, int cpu)
{
	g_autoptr(GArray) leaders = g_array_new(FALSE, FALSE, sizeof(int));
	for (guint i = 0; i < session->events->len; i++) {
		struct event *event = session->events->pdata[i];
		if (!is_meant_for(session, event, cpu))
			continue;
		note_gap(event, cpu);
		int fd = session->halted ? -1 : event_reopen(event, cpu);
		if (fd >= 0 && event->attr.disabled)
			g_array_append_val(leaders, fd);
	}
	for (guint i = 0; i < leaders->len; i++)
		ioctl(g_array_index(leaders, int, i), PERF_EVENT_IOC_ENABLE, 0);
	for (guint i = session->offline_cpus->len; leaders->len && i--;)
		if (g_array_index(session->offline_cpus, int, i) == cpu)
			g_array_remove_index(session->offline_cpus, i);
	session->reopenings += leaders->len > 0;
}

void cpus_follow(struct session *session)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->lock);
	g_autoptr(GArray) arrivals = hotplug_take_arrivals(session->hotplug);
	for (guint i = 0; i < arrivals->len; i++)
		reopen_on(session, g_array_index(arrivals, int, i));
}

static bool is_open_on(const struct event *event, int cpu)
{
	for (guint i = 0; i < event->descriptors->len; i++) {
		const struct event_descriptor *descriptor = event_descriptor(event, i);
		if (descriptor->cpu == -1 || (descriptor->cpu == cpu && descriptor->fd >= 0))
			return true;
	}
	return false;
}

void cpus_check(struct session *session)
{
	if (session->hotplug)
		cpus_follow(session);
	g_autoptr(GArray) online = read_cpus(CPU_FOLDER "online", NULL);
	for (guint i = 0; online && i < online->len; i++) {
		int cpu = g_array_index(online, int, i);
		if (cpu_list_has(session->online_cpus, cpu))
			continue;
		for (guint j = 0; j < session->events->len; j++) {
			struct event *event = session->events->pdata[j];
			if (is_meant_for(session, event, cpu) && !is_open_on(event, cpu))
				note_gap(event, cpu);
		}
	}
}
