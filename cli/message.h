/* What kp says on stderr. */
#pragma once

#include <glib.h>

/* "kp COMMAND: " and the error's lines. */
void message_error(const char *command, const GError *error);
/* "Warning: " and one printable line. Silent with -q. */
void message_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* One printable line. Silent with -q. */
void message_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
