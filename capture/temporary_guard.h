/* A process that removes kp's temporary probes at once if kp is killed or crashes. */
#pragma once

#include <sys/types.h>

/* Call it before any probe is added, so that it holds nothing open. Not positive if it failed. */
pid_t temporary_guard_start(void);
/* Once the probes are removed. Takes whatever temporary_guard_start() returned, or 0. */
void temporary_guard_end(pid_t guard);
