/*
 * The kernel's function tracer, for some tasks, in a buffer of kp's own. It sees the entry of every
 * function without a probe on any. perf has that event too, but would patch the whole kernel anew
 * for each thread and CPU.
 */
#pragma once

#include "perfdata/trace_field.h"
#include "tracefs/tracefs.h"

typedef struct function_tracer function_tracer;

struct traced_record {
	const struct tracepoint *format; /* NULL if records were lost just before this moment. */
	struct bytes raw;
	pid_t thread;
	bool is_interrupt; /* Then the thread has only been interrupted. */
};

/* Traces nothing yet. @fs must outlive it. */
function_tracer *function_tracer_new(tracefs *fs, GError **error);
void function_tracer_free(function_tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(function_tracer, function_tracer_free)

/* @threads holds pid_t, as the kernel's first pid namespace has them. Call this one first. */
bool function_tracer_start(function_tracer *tracer, const GArray *threads, bool inherits,
			   GError **error);
/* Puts the hits of an event among the calls. */
bool function_tracer_add_event(function_tracer *tracer, const char *group, const char *name,
			       GError **error);
void function_tracer_stop(function_tracer *tracer);

/* Hands on what has come, in time order. */
void function_tracer_drain(function_tracer *tracer,
			   void (*take)(void *context, const struct traced_record *record),
			   void *context);
