/* The features that say where and how a recording was made. */
#pragma once

#include "perfdata/writer.h"

/* Host name, kernel release, architecture, CPUs and their topology, memory, and @argv. */
void host_describe(perf_writer *writer, char *const *argv);
