/* What a check needs of the machine. A lack is no fault of kp, and its error says what to change.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum need {
	NEED_TRACEFS = 1 << 0,
	NEED_KPROBES = 1 << 1,
	NEED_UPROBES = 1 << 2,
	NEED_EVENTS = 1 << 3,	  /* On kp's own processes. */
	NEED_FIELDS = 1 << 4,	  /* Of tracepoints and probes. */
	NEED_CPU_EVENTS = 1 << 5, /* On whole CPUs. */
	NEED_ADDRESSES = 1 << 6,  /* In kallsyms. */
	NEED_SYSCALLS = 1 << 7,	  /* Their tracepoints. */
	NEED_BPF = 1 << 8,
	NEED_CLANG = 1 << 9,
	NEED_CC = 1 << 10,
	NEED_SUBJECT = 1 << 11, /* The trial's program, written out and able to run. */

	NEED_LIVE_KPROBES = NEED_KPROBES | NEED_FIELDS | NEED_SUBJECT,
	NEED_LIVE_UPROBES = NEED_UPROBES | NEED_FIELDS | NEED_SUBJECT,
};

struct trial;

bool needs_are_met(unsigned needs, struct trial *trial, GError **error);
