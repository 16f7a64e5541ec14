/*
 * The print format of a kprobe or uprobe, compiled. libtraceevent is several times slower at these,
 * and gets negative bytes, failed strings and arrays of strings wrong.
 */
#pragma once

#include "perfdata/trace_field.h"

typedef struct print_plan print_plan;

/*
 * Compiles the text after "print fmt: ", and marks the fields of @tracepoint that it shows in
 * hexadecimal. NULL if the text is not what the kernel writes for probes. @hook is borrowed.
 */
print_plan *print_plan_new(struct tracepoint *tracepoint, const char *text,
			   const struct symbol_hook *hook);
void print_plan_free(print_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(print_plan, print_plan_free)

void print_plan_run(const print_plan *plan, struct bytes raw, GString *out);
