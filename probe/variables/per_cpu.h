/* A kernel pointer that is marked __percpu holds an offset into each CPU's area, not an address. */
#pragma once

#include "probe/resolve/target.h"

/* GCC leaves the mark out of the debug info, so this reads the source, if the machine has it. */
bool per_cpu_is_declared(target *opened, const struct die *declaration);
