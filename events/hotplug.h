/*
 * Notices CPUs that come online while whole CPUs are watched.
 *
 * The kernel opens no event for all tasks on an offline CPU, and drops those of a CPU that goes
 * offline for good (perf_event_exit_cpu_context()). That also breaks up their groups. So kp keeps
 * a group of two idle events on each CPU: when it reads as one, the CPU has been away. The kernel's
 * device notifications tell when to look.
 */
#pragma once

#include <glib.h>

typedef struct hotplug hotplug;

/* Call it before the events are opened on @cpus (int), of which some may be offline. */
hotplug *hotplug_new(const GArray *cpus);
void hotplug_free(hotplug *watch);
/* Readable when a CPU may have come; -1 if the kernel does not tell. */
int hotplug_descriptor(const hotplug *watch);
/* The CPUs (int) that have come online since the last call. Some may have gone again. */
GArray *hotplug_take_arrivals(hotplug *watch);
