#include "cli/message.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"

void message_error(const char *command, const GError *error)
{
	fflush(stdout);
	fprintf(stderr, "kp%s%s: %s\n", command ? " " : "", command ? command : "", error->message);
}

G_GNUC_PRINTF(2, 0)
static void say(const char *prefix, const char *format, va_list args)
{
	if (log_verbosity < 0)
		return;
	g_autofree char *text = text_vformat(format, args);
	fflush(stdout);
	fprintf(stderr, "%s%s\n", prefix, text);
}

void message_warning(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say("Warning: ", format, args);
	va_end(args);
}

void message_info(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say("", format, args);
	va_end(args);
}
