/*
 * The kernel's per-CPU variables, and the pointers that are marked __percpu. Each gives an offset
 * into every CPU's area, not an address.
 */
#pragma once

#include "probe/resolve/target.h"

#define PER_CPU_REASON "is per-CPU, and does not say which CPU's copy is meant"

/* GCC leaves the mark out of the debug info, so this reads the source, if the machine has it. */
bool per_cpu_is_declared(target *opened, const struct die *declaration);
