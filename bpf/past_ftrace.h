/*
 * Moves kprobes from the entries of kernel functions to the instruction after ftrace's call.
 *
 * For each kprobe on that call, the kernel goes through its list of all functions, to arm it and
 * again to disarm it. One instruction on, the registers are the same, and it patches only a byte.
 */
#pragma once

#include "probe/tables/table.h"

/* Sets the `shift` of those of @sites (struct hit_site) that can move. */
void move_past_ftrace(const GPtrArray *sites);
