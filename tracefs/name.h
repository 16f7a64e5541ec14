/* Names of groups, events and arguments that the kernel accepts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
	NAME_MOST_EVENT_BYTES = 63, /* Groups too. */
	NAME_MOST_ARGUMENT_BYTES = 32,
};

enum name_kind {
	NAME_GROUP,
	NAME_EVENT,
	NAME_ARGUMENT,
};

bool name_check(enum name_kind kind, const char *name, GError **error);
/*
 * A valid name from any @text, followed by @suffix ("__return", "_L3_1"; may be NULL). A valid
 * @text that fits is kept as it is. Each run of other bytes becomes one _, or nothing at either
 * end: "ns::f(int)" gives "ns_f_int". A name that is too long is cut and given a hash of @text, so
 * that different texts stay different; a suffix of up to 20 bytes is kept whole. A reserved name
 * gets a _.
 */
char *name_make(enum name_kind kind, const char *text, const char *suffix);
