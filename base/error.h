/* Errors: a GError whose first line is the cause and whose later lines say what to do next. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KP_ERROR (error_quark())

enum error_kind {
	ERROR_USAGE, /* The command line or a definition is malformed. */
	ERROR_NOT_FOUND,
	ERROR_BAD_DATA, /* A file is damaged, or is not what it should be. */
	ERROR_UNSUPPORTED,
	ERROR_PERMISSION,
	ERROR_EXISTS,
	ERROR_BUSY,
	ERROR_LIMIT,
	ERROR_REFUSED, /* The kernel said no, or would. */
	ERROR_INTERRUPTED,
	ERROR_SYSTEM,
};

GQuark error_quark(void);

/*
 * All three make the formatted text printable, so a name from a file cannot forge a line or reach
 * a terminal raw. All return false, for `return error_set(...)`. @error may be NULL.
 */
bool error_set(GError **error, enum error_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends ": <text of @number>" and takes the kind from it. */
bool error_set_errno(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds an indented line to an error that is already set. */
bool error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool error_is(const GError *error, enum error_kind kind);
