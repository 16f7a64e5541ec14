/*
 * The print formats of static tracepoints, run by libtraceevent.
 *
 * The library trusts what it parses, and crashes on many a damaged format. So one that comes from
 * a recording is first tried in a child process, and is not used if that ends badly.
 */
#pragma once

#include "perfdata/print_plan.h"

typedef struct print_library print_library;

/* @hook is borrowed. */
print_library *print_library_new(const struct symbol_hook *hook);
void print_library_free(print_library *library);
/* The formats are from a recording, whose byte order and size of long are these. */
void print_library_distrust(print_library *library, bool big_endian, int long_size);
/* Takes in the kernel's constant strings: lines of `0xADDRESS : "TEXT"`. */
void print_library_add_strings(print_library *library, const char *lines);

/* The whole of @tracepoint's format, parsed on first use; NULL if it cannot be used. */
const struct tep_event *print_library_event(print_library *library,
					    const struct tracepoint *tracepoint);
/* False if the format cannot be used, or @raw does not hold its fields. */
bool print_library_run(print_library *library, const struct tracepoint *tracepoint,
		       struct bytes raw, GString *out);
